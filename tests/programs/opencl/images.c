#include "host.h"

static const char* code =
    "kernel void blend(read_only image2d_t from, sampler_t how, write_only image2d_t to) {\n"
    "    int2 at = (int2)(get_global_id(0), get_global_id(1));\n"
    "    write_imagef(to, at, read_imagef(from, how, convert_float2(at) + (float2)(1, 0.5f)));\n"
    "}\n";

int main(void) {
    start();
    // Rows of 16 texels, 20 apart. Each is eight times its column.
    static unsigned char texels[8][20][4];
    for (int i = 0; i < 8 * 20; ++i) memset(texels[i / 20][i % 20], 8 * (i % 20), 4);
    const cl_image_format bytes = {CL_RGBA, CL_UNORM_INT8}, floats = {CL_RGBA, CL_FLOAT};
    cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, 16, 8, .image_row_pitch = 80};
    cl_mem from = clCreateImage(context, CL_MEM_COPY_HOST_PTR, &bytes, &shape, texels, NULL);
    shape.image_row_pitch = 0;
    cl_mem to = clCreateImage(context, CL_MEM_READ_WRITE, &floats, &shape, NULL, NULL);
    cl_sampler how = clCreateSampler(context, CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_LINEAR, NULL);

    const size_t corner[3] = {0}, row[3] = {0, 3, 0}, one_row[3] = {16, 1, 1}, all[3] = {16, 8, 1};
    const float colour[4] = {1, 0.2f, 0, 1};
    OK(clEnqueueFillImage(queue, from, colour, row, one_row, 0, NULL, NULL));
    cl_kernel blend = kernel_of(code, "blend", "");
    ARG(blend, 0, from), ARG(blend, 1, how), ARG(blend, 2, to);
    OK(clEnqueueNDRangeKernel(queue, blend, 2, NULL, all, NULL, 0, NULL, NULL));

    static float result[8][16][4];
    OK(clEnqueueReadImage(queue, to, CL_TRUE, corner, all, 0, 0, result, 0, NULL, NULL));
    CHECK((int)(255 * result[5][2][0] + 0.5f) == 20 && (int)(255 * result[5][15][1] + 0.5f) == 120);
    CHECK((int)(255 * result[3][7][1] + 0.5f) == 51);

    size_t pitch = 0;
    float* mapped = clEnqueueMapImage(queue, to, CL_TRUE, CL_MAP_WRITE, row, one_row, &pitch, NULL, 0, NULL, NULL, NULL);
    CHECK(pitch >= sizeof result[0] && mapped[0] == result[3][0][0]);
    mapped[4] = 0;
    OK(clEnqueueUnmapMemObject(queue, to, mapped, 0, NULL, NULL));
    cl_mem flat = counting(8 * 16 * 4);
    OK(clEnqueueCopyImageToBuffer(queue, to, flat, corner, all, 0, 0, NULL, NULL));
    CHECK(element(flat, 3 * 64 + 4) == 0 && element(flat, 3 * 64) != 0);

    // A double, as two words of an image of floats.
    const double exact[2] = {1.0 / 3, -7e300};
    shape.image_width = shape.image_height = 1;
    cl_mem words = clCreateImage(context, CL_MEM_COPY_HOST_PTR, &floats, &shape, (void*)exact, NULL);
    cl_kernel join = kernel_of(
        "kernel void join(read_only image2d_t from, global int* same) {\n"
        "    *same = as_double2(read_imagei(from, (int2)(0, 0))).y == -7e300;\n"
        "}\n", "join", "");
    ARG(join, 0, words), ARG(join, 1, flat);
    run(join, 1, 1);
    cl_device_type type = 0;
    OK(clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof type, &type, NULL));
    CHECK(type != CL_DEVICE_TYPE_GPU || element(flat, 0) == 1);
    return 0;
}
