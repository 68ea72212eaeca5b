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

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t rung = PTHREAD_COND_INITIALIZER;

static void CL_CALLBACK ring(cl_event event, cl_int status, void* has_rung) {
    pthread_mutex_lock(&lock);
    *(int*)has_rung = 1;
    pthread_cond_signal(&rung);
    pthread_mutex_unlock(&lock);
}

/// The callback needs a lock that is held while its command ends.
static void wait_by_callback(void) {
    int has_rung = 0;
    cl_event gate = clCreateUserEvent(context, NULL), passed;
    pthread_mutex_lock(&lock);
    cl_mem values = counting(4);
    OK(clEnqueueCopyBuffer(queue, values, values, 0, 8, 4, 1, &gate, &passed));
    OK(clSetEventCallback(passed, CL_COMPLETE, ring, &has_rung));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    while (!has_rung) pthread_cond_wait(&rung, &lock);
    pthread_mutex_unlock(&lock);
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
    wait_by_callback();

    int amounts[4] = {1, 2, 3, 4};
    for (int i = 0; i < 4; ++i) pthread_create(&threads[i], NULL, work, &amounts[i]);
    for (int i = 0; i < 4; ++i) pthread_join(threads[i], NULL);
    return 0;
}
