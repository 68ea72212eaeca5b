// a = b + scale * c, the usual test of memory bandwidth: three streams and nothing to reuse.
kernel void triad(global float *a, global const float *b, global const float *c, float scale, int n)
{
    int i = get_global_id(0);
    if (i < n)
        a[i] = b[i] + scale * c[i];
}
