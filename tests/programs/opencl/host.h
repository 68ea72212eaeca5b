// What the OpenCL test programs share. Each checks its own results, so that any driver can run it.
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) ((condition) ? (void)0 : (printf("line %d: %s\n", __LINE__, #condition), exit(1)))
#define OK(call) CHECK((call) == CL_SUCCESS)
#define ARG(kernel, index, value) OK(clSetKernelArg(kernel, index, sizeof(value), &(value)))

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;

static void start(void) {
    cl_platform_id platform;
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL);
}

static cl_program program_of(const char* code) {
    return clCreateProgramWithSource(context, 1, &code, NULL, NULL);
}

static cl_kernel kernel_of(const char* code, const char* name, const char* options) {
    cl_program program = program_of(code);
    OK(clBuildProgram(program, 1, &device, options, NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, name, NULL);
    OK(clReleaseProgram(program));
    return kernel;
}

/// It holds 0, 1, 2 and so on.
static cl_mem counting(size_t count) {
    int* values = malloc(count * sizeof(int));
    for (size_t i = 0; i < count; ++i) values[i] = (int)i;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, count * sizeof(int), values, NULL);
    free(values);
    return buffer;
}

static int element(cl_mem buffer, size_t index) {
    int value = -1;
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, index * sizeof value, sizeof value, &value, 0, NULL, NULL));
    return value;
}

static void run(cl_kernel kernel, size_t global, size_t local) {
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, local > 0 ? &local : NULL, 0, NULL, NULL));
}
