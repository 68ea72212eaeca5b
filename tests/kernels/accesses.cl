// Every way to reach memory, each with a buffer of its own. With 8 work-items and n = 5, the comment beside a
// parameter gives the lowest and highest element that it is accessed at.
#define AT(array, row, column) ((array)[(row) * n + (column)])
#define TWICE(x) ((x) + (x))

typedef struct { int key; float4 colour; short history[3]; } Item;
constant int table[4] = {7, 2, 11, 5};

float second_of(global const float* pair) { return pair[1]; }
float deeper(global const float* data, int skip) { return second_of(data + skip); }
int pick(constant int* from, int at) { return *(from + at); }
int first_private(const int* values) { return values[0]; }
int nothing(void) { return 0; }

kernel void pointers(global float* subscript,  // 3 10
                     global float* star,       // 0 14
                     global Item* arrow,       // 1 8
                     global Item* field,       // 5 12
                     global float* alias,      // 4 11
                     global char* cast,        // 0 31
                     global float* helper,     // 6 13
                     global float* macro,      // 1 36
                     global float* walked,     // 0 4
                     global float* even,       // 0 6
                     global float* odd,        // 1 7
                     global float4* lane,      // 2 9
                     global float* reversed,   // 0 7
                     constant int* looked_up,  // 2 11
                     global int* indices,      // 0 7
                     global float* gathered,   // 100 121
                     global float* only_named,
                     local float* scratch,     // 0 15
                     int n)
{
    const int i = get_global_id(0);
    const int own[2] = {i, n};
    float sum = subscript[first_private(own) + 3] + *(star + 2 * i) + (arrow + i + 1)->colour.y;
    field[i + n].history[i % 3]++;
    global float* const other = &alias[4];
    other[i] += ((global int*)cast)[i] + deeper(helper + i, n) + TWICE(AT(macro, i, 1)) + nothing();
    for (global float* p = walked; p != walked + n;)
        sum += *p++;
    (i % 2 ? odd : even)[i] = sum;
    (lane + 2 + i)->x = lane[2 + i].y + i[reversed] + looked_up[pick(table, i % 4)];
    scratch[2 * i + 1] = scratch[0] + gathered[indices[i]] + sizeof(only_named[1000]) + (&only_named[9] - only_named);
}

kernel void builtins(global float* loaded,     // 4 35
                     global int* stored,       // 1 24
                     global half* halves,      // 0 30
                     global int* counted,      // 0 2
                     global float* whole,      // 2 9
                     global float* copied,     // 10 14
                     global float* strided,    // 0 12
                     local float* staged,      // 1 5
                     global float* fetched,
                     int n)
{
    const int i = get_global_id(0);
    const float4 four = vload4(i + 1, loaded);
    vstore3(convert_int3(four.xyz + vloada_half3(i, halves)), i, stored + 1);
    atomic_add(&counted[i % 3], as_int(fract(four.w, whole + i + 2)));
    prefetch(fetched + 1000000000, n);
    event_t done = async_work_group_copy(staged + 1, copied + 10, n, 0);
    wait_group_events(1, &done);
    done = async_work_group_strided_copy(strided, staged + 1, n, 3, 0);
    wait_group_events(1, &done);
}
