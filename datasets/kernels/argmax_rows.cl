// The first column that holds each row's maximum, one row to a group whose size is a power of two.
// The tree carries a value and an index, and branches on the data.
kernel void argmax_rows(global const float *in, global int *winners, local float *values, local int *places,
                        int columns)
{
    int id = get_local_id(0), size = get_local_size(0), row = get_group_id(0);

    float best = -INFINITY;
    int place = 0;
    for (int column = id; column < columns; column += size) {
        float value = in[row * columns + column];
        if (value > best) {
            best = value;
            place = column;
        }
    }
    values[id] = best;
    places[id] = place;
    for (int reach = size / 2; reach > 0; reach /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < reach) {
            int rival = id + reach;
            if (values[rival] > values[id] || (values[rival] == values[id] && places[rival] < places[id])) {
                values[id] = values[rival];
                places[id] = places[rival];
            }
        }
    }
    if (id == 0)
        winners[row] = places[0];
}
