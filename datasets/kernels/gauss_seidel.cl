// Over-relaxes the cells of one colour of a chequerboard, in place, for Poisson's equation in doubles.
// Its stride of two wastes half of every sector that it moves.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

kernel void gauss_seidel(global double *u, global const double *source, double omega, int colour, int width,
                         int height)
{
    int y = get_global_id(1), x = 2 * get_global_id(0) + ((y + colour) & 1);
    if (x < 1 || y < 1 || x >= width - 1 || y >= height - 1)
        return;
    int at = y * width + x;
    double balanced = 0.25 * (u[at - 1] + u[at + 1] + u[at - width] + u[at + width] + source[at]);
    u[at] += omega * (balanced - u[at]);
}
