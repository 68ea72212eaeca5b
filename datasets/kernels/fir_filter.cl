// Convolves a signal with constant taps, from a window that an asynchronous copy brings into local memory.
// The input is tap_count - 1 samples longer than the launch, and the window as much longer than the group.
kernel void fir_filter(global const float *in, constant float *taps, global float *out, local float *window,
                       int tap_count)
{
    int id = get_local_id(0), size = get_local_size(0);
    event_t copied = async_work_group_copy(window, in + get_group_id(0) * size, size + tap_count - 1, 0);
    wait_group_events(1, &copied);

    float sum = 0;
    for (int tap = 0; tap < tap_count; ++tap)
        sum += taps[tap] * window[id + tap_count - 1 - tap];
    out[get_global_id(0)] = sum;
}
