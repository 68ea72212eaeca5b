// Two ways to transpose a matrix: with uncoalesced stores, and through a tile in local memory.
#ifndef TILE
#define TILE 32
#endif

kernel void naive(global const float *in, global float *out, int width, int height)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x < width && y < height)
        out[x * height + y] = in[y * width + x];
}

// With -D PAD=1, a column of the tile falls on every bank instead of one.
#ifndef PAD
#define PAD 0
#endif

kernel __attribute__((reqd_work_group_size(TILE, TILE, 1)))
void tiled(global const float *in, global float *out, int width, int height)
{
    local float tile[TILE][TILE + PAD];
    int column = get_local_id(0), row = get_local_id(1);
    int left = get_group_id(0) * TILE, top = get_group_id(1) * TILE;

    if (left + column < width && top + row < height)
        tile[row][column] = in[(top + row) * width + left + column];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (top + column < height && left + row < width)
        out[(left + row) * height + top + column] = tile[column][row];
}
