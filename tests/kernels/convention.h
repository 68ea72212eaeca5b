// What execution_test.cpp puts before each kernel of this folder, after it has defined the type T.
// A kernel is `KERNEL { INPUTS; ... }`, runs as two groups of GROUP work-items, and reports values with
// EXACT, SAME and CLOSE. Each report carries its line, so that a failure names it.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define GROUP 96
#define RESULTS_PER_ITEM 256

typedef struct {
    ulong bits;
    uint line;
    float tolerance;
} Result;

// `scratch` starts as 64 zeros for each work-item.
#define KERNEL \
    kernel void test(global const ulong* integers, global const float* reals, global int* scratch, \
                     global Result* results)

// a and b cover the ends of every integer range, and c is random. x, y and z lie between -4 and 4.
// s is a special float: a zero, a tie, a denormal, a huge value, an infinity or NaN.
#define INPUTS \
    const int id = get_global_id(0); \
    const ulong a = integers[3 * id], b = integers[3 * id + 1], c = integers[3 * id + 2]; \
    const float x = reals[4 * id], y = reals[4 * id + 1], z = reals[4 * id + 2], s = reals[4 * id + 3]; \
    global Result* next = results + id * RESULTS_PER_ITEM

#define REPORT(value, allowed) (next->bits = (value), next->line = __LINE__, next->tolerance = (allowed), ++next)
#define EXACT(integer) REPORT((ulong)(integer), -1)
#define SAME(real) REPORT(as_ulong((double)(real)), 0)
#define WITHIN(allowed, real) REPORT(as_ulong((double)(real)), allowed)
#define CLOSE(real) WITHIN(sizeof(real) == 8 ? 1e-13f : 1e-5f, real)
#define EACH4(report, vector) (report((vector).x), report((vector).y), report((vector).z), report((vector).w))

#define PASTE(left, right) left##right
#define JOIN(left, right) PASTE(left, right)
#define T4 JOIN(T, 4)
