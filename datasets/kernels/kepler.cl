// Solves Kepler's equation for mean anomalies from 0 to 2 pi by Newton's method. Double-precision sines and
// divisions run until the warp's slowest orbit converges.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define MAX_ITERATIONS 20

kernel void kepler(global const double *mean_anomalies, global const double *eccentricities,
                   global double *anomalies, double tolerance, int n)
{
    int i = get_global_id(0);
    if (i >= n)
        return;
    double mean = mean_anomalies[i], eccentricity = eccentricities[i], anomaly = M_PI;
    for (int iteration = 0; iteration < MAX_ITERATIONS; ++iteration) {
        double change = (anomaly - eccentricity * sin(anomaly) - mean) / (1 - eccentricity * cos(anomaly));
        anomaly -= change;
        if (fabs(change) < tolerance)
            break;
    }
    anomalies[i] = anomaly;
}
