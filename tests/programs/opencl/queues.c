#include <pthread.h>
#include <stdatomic.h>

#include "host.h"

static const char* code = "kernel void advance(global int* v, int by) { v[get_global_id(0)] += by; }";
static atomic_int told;

static void CL_CALLBACK tell(cl_event event, cl_int status, void* data) {
    cl_command_type type = 0;
    OK(clGetEventInfo(event, CL_EVENT_COMMAND_TYPE, sizeof type, &type, NULL));
    told = status == CL_COMPLETE && type == CL_COMMAND_NDRANGE_KERNEL && data == &told;
}

static void* open_gate(void* gate) {
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    return NULL;
}

static void* work(void* amount) {
    cl_command_queue own = clCreateCommandQueue(context, device, 0, NULL);
    cl_kernel step = kernel_of(code, "advance", "");
    cl_mem values = counting(256);
    const size_t count = 256;
    ARG(step, 0, values), ARG(step, 1, *(int*)amount);
    for (int i = 0; i < 50; ++i) OK(clEnqueueNDRangeKernel(own, step, 1, NULL, &count, NULL, 0, NULL, NULL));
    OK(clFinish(own));
    CHECK(element(values, 9) == 9 + 50 * *(int*)amount);
    return NULL;
}

int main(void) {
    start();
    cl_command_queue other = clCreateCommandQueue(context, device, 0, NULL);
    cl_kernel step = kernel_of(code, "advance", "");
    cl_mem values = counting(256);
    cl_event gate = clCreateUserEvent(context, NULL), stepped;
    const size_t count = 256;
    int by = 5, seen = 0;
    ARG(step, 0, values), ARG(step, 1, by);
    OK(clEnqueueNDRangeKernel(other, step, 1, NULL, &count, NULL, 1, &gate, &stepped));
    OK(clSetEventCallback(stepped, CL_COMPLETE, tell, &told));
    by = 1000;
    ARG(step, 1, by);
    CHECK(element(values, 1) == 1 && !told);

    pthread_t threads[4];
    pthread_create(&threads[0], NULL, open_gate, gate);
    OK(clEnqueueReadBuffer(queue, values, CL_TRUE, 4, 4, &seen, 1, &stepped, NULL));
    pthread_join(threads[0], NULL);
    while (!told) {
    }
    CHECK(seen == 6);

    int amounts[4] = {1, 2, 3, 4};
    for (int i = 0; i < 4; ++i) pthread_create(&threads[i], NULL, work, &amounts[i]);
    for (int i = 0; i < 4; ++i) pthread_join(threads[i], NULL);
    return 0;
}
