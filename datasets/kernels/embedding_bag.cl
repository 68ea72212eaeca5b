// The mean of the table rows that each bag names: random rows, each read in coalesced float4s.
// The launch's x covers one row, and its y the bags.
kernel void embedding_bag(global const float4 *table, global const int *tokens, global float4 *means,
                          int bag_size)
{
    int quad = get_global_id(0), quads = get_global_size(0), bag = get_global_id(1);
    float4 sum = 0;
    for (int i = 0; i < bag_size; ++i)
        sum += table[tokens[bag * bag_size + i] * quads + quad];
    means[bag * quads + quad] = sum / (float)bag_size;
}
