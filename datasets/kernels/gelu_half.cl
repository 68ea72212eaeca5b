// The tanh form of the GELU activation, stored as halves and computed as floats, four to a work-item.
// So few bytes move that the arithmetic matters.
kernel void gelu_half(global const half *in, global half *out, int quads)
{
    int i = get_global_id(0);
    if (i >= quads)
        return;
    float4 x = vload_half4(i, in);
    vstore_half4(0.5f * x * (1 + tanh(0.79788456f * (x + 0.044715f * x * x * x))), i, out);
}
