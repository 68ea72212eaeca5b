// Integrates an ensemble of Lorenz systems by fourth-order Runge-Kutta: FP64 arithmetic and almost no memory.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

double3 slope(double3 p)
{
    return (double3)(10 * (p.y - p.x), p.x * (28 - p.z) - p.y, p.x * p.y - 8.0 / 3 * p.z);
}

kernel void lorenz(global const double *starts, global double *ends, double dt, int steps, int n)
{
    int i = get_global_id(0);
    if (i >= n)
        return;
    double3 p = vload3(i, starts);
    for (int done = 0; done < steps; ++done) {
        double3 k1 = slope(p), k2 = slope(p + dt / 2 * k1), k3 = slope(p + dt / 2 * k2);
        p += dt / 6 * (k1 + 2 * (k2 + k3) + slope(p + dt * k3));
    }
    vstore3(p, i, ends);
}
