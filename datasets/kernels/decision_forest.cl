// The summed leaves of complete decision trees for each sample. Trees are stored as heaps from index 1, and
// every level is a chain of dependent loads whose addresses spread further apart.
kernel void decision_forest(global const float *samples, global const int *tested, global const float *values,
                            global float *scores, int features, int trees, int depth, int n)
{
    int sample = get_global_id(0);
    if (sample >= n)
        return;
    float score = 0;
    for (int tree = 0; tree < trees; ++tree) {
        int base = tree << (depth + 1), node = 1;
        // A node's value is its threshold, and a leaf's is its score.
        for (int level = 0; level < depth; ++level)
            node = 2 * node + (samples[sample * features + tested[base + node]] > values[base + node]);
        score += values[base + node];
    }
    scores[sample] = score;
}
