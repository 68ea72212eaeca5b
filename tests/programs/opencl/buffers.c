#include "host.h"

static const char* code =
    "kernel void add(global const int* a, global const int* b, global int* sum) {\n"
    "    size_t i = get_global_id(0);\n"
    "    sum[i] = a[i] + (b ? b[i] : 7);\n"
    "}\n"
    "kernel void gather(global const int* at, global const int* from, global int* to, local int* held) {\n"
    "    held[get_local_id(0)] = from[at[get_global_id(0)]];\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    to[get_global_id(0)] = held[get_local_size(0) - 1 - get_local_id(0)];\n"
    "}\n"
    "kernel void mark(global int* v) { v[get_global_id(0)] = -(int)get_global_offset(0); }\n";

static cl_mem part_of(cl_mem whole, size_t first, size_t count) {
    const cl_buffer_region region = {first * sizeof(int), count * sizeof(int)};
    return clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL);
}

static void launches(void) {
    cl_kernel add = kernel_of(code, "add", ""), gather = kernel_of(code, "gather", ""), mark = kernel_of(code, "mark", "");
    cl_mem whole = counting(4096), low = part_of(whole, 0, 1024), high = part_of(whole, 2048, 1024), out = counting(1024);
    size_t global = 1024, offset = 256, half = 512;
    CHECK(clEnqueueNDRangeKernel(queue, add, 1, NULL, &global, NULL, 0, NULL, NULL) == CL_INVALID_KERNEL_ARGS);
    ARG(add, 0, low), ARG(add, 1, high), ARG(add, 2, low);
    run(add, 1024, 64);
    CHECK(element(whole, 5) == 5 + 2053 && element(whole, 1024) == 1024);
    OK(clSetKernelArg(add, 1, sizeof(cl_mem), NULL));
    ARG(add, 2, out);
    run(add, 1024, 0);
    CHECK(element(out, 0) == 2048 + 7);

    cl_mem from = counting(4096);
    ARG(gather, 0, high), ARG(gather, 1, from), ARG(gather, 2, out);
    OK(clSetKernelArg(gather, 3, 64 * sizeof(int), NULL));
    run(gather, 1024, 64);
    CHECK(element(out, 64) == 2048 + 127);

    ARG(mark, 0, from);
    OK(clEnqueueNDRangeKernel(queue, mark, 1, &offset, &half, NULL, 0, NULL, NULL));
    CHECK(element(from, 255) == 255 && element(from, 256) == -256 && element(from, 767) == -256 && element(from, 768) == 768);
}

static void transfers(void) {
    cl_mem a = counting(1024), b = counting(1024);
    const int pattern[2] = {3, 4};
    OK(clEnqueueFillBuffer(queue, b, pattern, sizeof pattern, 8, 24, 0, NULL, NULL));
    CHECK(element(b, 1) == 1 && element(b, 6) == 3 && element(b, 7) == 4 && element(b, 8) == 8);
    OK(clEnqueueCopyBuffer(queue, a, b, 400, 0, 8, 0, NULL, NULL));
    CHECK(element(b, 1) == 101);
    CHECK(clEnqueueCopyBuffer(queue, a, a, 0, 4, 8, 0, NULL, NULL) == CL_MEM_COPY_OVERLAP);

    // Two columns and three rows of a 32 by 32 matrix, into rows of four.
    int block[3][4] = {{0}};
    const size_t origin[3] = {8, 1, 0}, none[3] = {0}, region[3] = {8, 3, 1};
    OK(clEnqueueReadBufferRect(queue, a, CL_TRUE, origin, none, region, 128, 0, 16, 0, block, 0, NULL, NULL));
    CHECK(block[0][0] == 34 && block[2][1] == 99 && block[2][2] == 0);
    OK(clEnqueueWriteBufferRect(queue, b, CL_TRUE, none, none, region, 64, 0, 16, 0, block, 0, NULL, NULL));
    OK(clEnqueueCopyBufferRect(queue, b, a, none, none, region, 64, 0, 256, 0, 0, NULL, NULL));
    CHECK(element(a, 129) == 99 && element(a, 130) == 130);
    CHECK(clEnqueueReadBuffer(queue, a, CL_TRUE, 4096, 4, block, 0, NULL, NULL) == CL_INVALID_VALUE);

    int* mapped = clEnqueueMapBuffer(queue, a, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 2048, 16, 0, NULL, NULL, NULL);
    mapped[1] += mapped[0];
    OK(clEnqueueUnmapMemObject(queue, a, mapped, 0, NULL, NULL));
    CHECK(element(a, 513) == 1025);

    static int own[1024] __attribute__((aligned(4096)));
    cl_mem shared = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, sizeof own, own, NULL);
    OK(clEnqueueCopyBuffer(queue, a, shared, 0, 0, sizeof own, 0, NULL, NULL));
    CHECK(clEnqueueMapBuffer(queue, shared, CL_TRUE, CL_MAP_READ, 0, sizeof own, 0, NULL, NULL, NULL) == own);
    CHECK(own[1000] == 1000);
}

int main(void) {
    start();
    launches();
    transfers();
    return 0;
}
