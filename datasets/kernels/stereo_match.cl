// The shift at which a window of the right image best matches each window of the left, by absolute
// differences. Its byte loads nearly all hit L1.
#define RADIUS 2

kernel void stereo_match(global const uchar *left, global const uchar *right, global uchar *disparities,
                         int max_shift, int width, int height)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x < RADIUS || y < RADIUS || x >= width - RADIUS || y >= height - RADIUS)
        return;
    uint least = UINT_MAX;
    int best = 0;
    for (int shift = 0; shift <= min(max_shift, x - RADIUS); ++shift) {
        uint cost = 0;
        for (int dy = -RADIUS; dy <= RADIUS; ++dy) {
            for (int dx = -RADIUS; dx <= RADIUS; ++dx) {
                int at = (y + dy) * width + x + dx;
                cost += abs_diff(left[at], right[at - shift]);
            }
        }
        if (cost < least) {
            least = cost;
            best = shift;
        }
    }
    disparities[y * width + x] = best;
}
