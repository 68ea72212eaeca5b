// An explicit step of heat flow in an insulated box, by a seven-point stencil. Reuse between planes needs L2.
kernel void heat3d(global const float *in, global float *out, float rate, int nx, int ny, int nz)
{
    int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    if (x >= nx || y >= ny || z >= nz)
        return;
    int plane = nx * ny, at = z * plane + y * nx + x;
    float around = in[x > 0 ? at - 1 : at] + in[x < nx - 1 ? at + 1 : at]
                 + in[y > 0 ? at - nx : at] + in[y < ny - 1 ? at + nx : at]
                 + in[z > 0 ? at - plane : at] + in[z < nz - 1 ? at + plane : at];
    out[at] = in[at] + rate * (around - 6 * in[at]);
}
