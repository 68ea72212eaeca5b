// y = a * x + y: two loads and a store for two FLOPs, so memory sets its speed.
kernel void saxpy(global const float *x, global float *y, float a, int n)
{
    int i = get_global_id(0);
    if (i < n)
        y[i] = a * x[i] + y[i];
}
