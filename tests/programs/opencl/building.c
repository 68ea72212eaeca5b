#include "host.h"

static const char* header = "typedef struct { int low, high; } Pair;\nint total(Pair pair);\n";
static const char* library =
    "#include \"lib/pair.h\"\n"
    "static int weight(void) { return WEIGHT; }\n"
    "int total(Pair pair) {\n"
    "    int sum = pair.low;\n"
    "#pragma unroll WEIGHT\n"
    "    for (int i = 0; i < weight(); ++i) sum += pair.high;\n"
    "    return sum;\n"
    "}\n";
static const char* entry =
    "#include \"lib/pair.h\"\n"
    "static int weight(void) { return WEIGHT + 1; }\n"
    "kernel void sums(global int* restrict v) {\n"
    "    Pair pair = {v[get_global_id(0)], weight()};\n"
    "    v[get_global_id(0)] = total(pair);\n"
    "}\n";

static cl_program compiled(const char* code, const char* options) {
    cl_program program = program_of(code), included = program_of(header);
    const char* name = "lib/pair.h";
    OK(clCompileProgram(program, 1, &device, options, 1, &included, &name, NULL, NULL));
    return program;
}

/// The second run finds the first one's binary.
static cl_program cached(void) {
    static unsigned char binary[1 << 22];
    unsigned char* place = binary;
    FILE* file = fopen("cache.bin", "rb");
    if (file != NULL) {
        const size_t size = fread(binary, 1, sizeof binary, file);
        cl_program program = clCreateProgramWithBinary(context, 1, &device, &size, (const unsigned char**)&place, NULL, NULL);
        OK(clBuildProgram(program, 1, &device, "", NULL, NULL));
        puts("from the cache");
        return program;
    }
    const cl_program parts[2] = {compiled(library, "-D WEIGHT=4"), compiled(entry, "-DWEIGHT=9")};
    cl_int error = 0;
    cl_program program = clLinkProgram(context, 1, &device, "", 2, parts, NULL, NULL, &error);
    OK(error);
    size_t size = 0;
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof place, &place, NULL));
    file = fopen("cache.bin", "wb");
    CHECK(fwrite(binary, 1, size, file) == size && fclose(file) == 0);
    return program;
}

int main(void) {
    start();
    cl_kernel sums;
    OK(clCreateKernelsInProgram(cached(), 1, &sums, NULL));
    cl_mem values = counting(256);
    ARG(sums, 0, values);
    run(sums, 256, 64);
    CHECK(element(values, 3) == 3 + 4 * 10);

    char text[4096];
    cl_program broken = program_of("kernel void broken(global int* v) { v[0] = absent; }");
    CHECK(clBuildProgram(broken, 1, &device, "", NULL, NULL) == CL_BUILD_PROGRAM_FAILURE);
    OK(clGetProgramBuildInfo(broken, device, CL_PROGRAM_BUILD_LOG, sizeof text, text, NULL));
    CHECK(strstr(text, "absent") != NULL);

    cl_kernel plain = kernel_of("kernel void plain(constant float4* weights, uint n) {}", "plain", "-cl-kernel-arg-info");
    cl_uint space = 0;
    OK(clGetKernelArgInfo(plain, 0, CL_KERNEL_ARG_TYPE_NAME, sizeof text, text, NULL));
    OK(clGetKernelArgInfo(plain, 0, CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof space, &space, NULL));
    CHECK(strcmp(text, "float4*") == 0 && space == CL_KERNEL_ARG_ADDRESS_CONSTANT);
    CHECK(clSetKernelArg(plain, 1, 8, text) == CL_INVALID_ARG_SIZE);
    return 0;
}
