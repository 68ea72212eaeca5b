// Shares each particle's charge among the four nodes around it on a periodic grid, in fixed point, so that
// integer atomics can add it. Positions lie in the unit square, and the side is a power of two.
#define UNIT_CHARGE 1024

kernel void deposit_charge(global const float2 *positions, global int *grid, int side, int n)
{
    int i = get_global_id(0);
    if (i >= n)
        return;
    float2 scaled = positions[i] * (float)side, corner = floor(scaled), past = scaled - corner;
    int2 cell = convert_int2(corner);
    for (int dy = 0; dy < 2; ++dy) {
        for (int dx = 0; dx < 2; ++dx) {
            float share = (dx ? past.x : 1 - past.x) * (dy ? past.y : 1 - past.y);
            int x = (cell.x + dx) & (side - 1), y = (cell.y + dy) & (side - 1);
            atomic_add(&grid[y * side + x], convert_int_rte(share * UNIT_CHARGE));
        }
    }
}
