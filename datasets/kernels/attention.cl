// Causal attention with a running softmax, one query to a work-item and one head to each y. The query and
// its output fill many registers, and later queries loop for longer.
#ifndef HEAD_SIZE
#define HEAD_SIZE 32
#endif
#define QUADS (HEAD_SIZE / 4)

kernel void attention(global const float4 *queries, global const float4 *keys, global const float4 *values,
                      global float4 *out, int tokens)
{
    int token = get_global_id(0), first = get_global_id(1) * tokens;
    if (token >= tokens)
        return;
    float4 query[QUADS], sums[QUADS];
    for (int q = 0; q < QUADS; ++q) {
        query[q] = queries[(first + token) * QUADS + q] * rsqrt((float)HEAD_SIZE);
        sums[q] = 0;
    }
    float peak = -INFINITY, total = 0;
    for (int other = first; other <= first + token; ++other) {
        float score = 0;
        for (int q = 0; q < QUADS; ++q)
            score += dot(query[q], keys[other * QUADS + q]);
        float new_peak = fmax(peak, score), decay = exp(peak - new_peak), weight = exp(score - new_peak);
        for (int q = 0; q < QUADS; ++q)
            sums[q] = decay * sums[q] + weight * values[other * QUADS + q];
        total = decay * total + weight;
        peak = new_peak;
    }
    for (int q = 0; q < QUADS; ++q)
        out[(first + token) * QUADS + q] = sums[q] / total;
}
