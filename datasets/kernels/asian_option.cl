// The payoff of an average-price call along one simulated path to a work-item. It loads nothing, and each
// step takes four native special functions. `drift` and `volatility` are those of one step's log return.
float next_uniform(uint *state)
{
    *state ^= *state << 13;
    *state ^= *state >> 17;
    *state ^= *state << 5;
    return ((*state >> 8) + 1) * 0x1p-24f;
}

kernel void asian_option(global float *payoffs, float spot, float strike, float drift, float volatility,
                         int steps)
{
    uint path = get_global_id(0), state = (path + 1) * 0x9e3779b1;
    float price = spot, sum = 0;
    for (int i = 0; i < steps; ++i) {
        float radius = native_sqrt(fabs(2 * native_log(next_uniform(&state))));
        float normal = radius * native_cos(2 * M_PI_F * next_uniform(&state));
        price *= native_exp(drift + volatility * normal);
        sum += price;
    }
    payoffs[path] = fmax(sum / steps - strike, 0);
}
