// The Levenshtein distance from a pattern to each of many interleaved strings. The table's row is indexed by
// a loop of unknown length, so it lives in private memory and not in registers.
#define MAX_PATTERN 64

kernel void edit_distance(constant uchar *pattern, global const uchar *texts, global int *distances,
                          int pattern_length, int text_length, int n)
{
    int text = get_global_id(0);
    if (text >= n)
        return;
    int costs[MAX_PATTERN + 1];
    for (int j = 0; j <= pattern_length; ++j)
        costs[j] = j;
    for (int i = 0; i < text_length; ++i) {
        uchar letter = texts[i * n + text];
        int diagonal = i, left = costs[0] = i + 1;
        for (int j = 1; j <= pattern_length; ++j) {
            int above = costs[j];
            costs[j] = left = min(min(above, left) + 1, diagonal + (letter != pattern[j - 1]));
            diagonal = above;
        }
    }
    distances[text] = costs[pattern_length];
}
