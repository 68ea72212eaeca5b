// The prices of European calls and puts: a logarithm, a root, an exponential and two error functions each.
float normal_cdf(float x)
{
    return 0.5f * erfc(-M_SQRT1_2_F * x);
}

kernel void black_scholes(global const float *spots, global const float *strikes, global const float *years,
                          global float2 *prices, float rate, float volatility, int n)
{
    int i = get_global_id(0);
    if (i >= n)
        return;
    float spot = spots[i], discounted = strikes[i] * exp(-rate * years[i]);
    float spread = volatility * sqrt(years[i]), d1 = log(spot / discounted) / spread + 0.5f * spread;
    float call = spot * normal_cdf(d1) - discounted * normal_cdf(d1 - spread);
    prices[i] = (float2)(call, call - spot + discounted);
}
