// Parts that are compiled apart keep their own meanings of a name.
#include "host.h"

/// What `entry`, after `prelude`, gives when it is linked with `library`; -1 where that fails.
static int linked(const char* library, const char* prelude, const char* entry) {
    char code[1024];
    snprintf(code, sizeof code, "int other(void); %s kernel void k(global int* v) { v[0] = %s; }", prelude, entry);
    const cl_program parts[2] = {program_of(library), program_of(code)};
    for (int i = 0; i < 2; ++i) OK(clCompileProgram(parts[i], 1, &device, "", 0, NULL, NULL, NULL, NULL));
    cl_int error = 0;
    cl_program program = clLinkProgram(context, 1, &device, "", 2, parts, NULL, NULL, &error);
    if (error != CL_SUCCESS) return -1;
    cl_kernel kernel = clCreateKernel(program, "k", NULL);
    cl_mem values = counting(4);
    ARG(kernel, 0, values);
    run(kernel, 1, 1);
    return element(values, 0);
}

int main(void) {
    start();
    CHECK(linked("static int a(void) { return 1; } static int b(void) { return a(); } int other(void) { return b(); }",
                 "static int a(void); static int b(void) { return a(); } static int a(void) { return 2; }",
                 "10 * other() + b()") == 12);
    CHECK(linked("int a(void) { return 3; } int other(void) { return a(); }", "static int a(void) { return 4; }",
                 "10 * other() + a()") == 34);
    CHECK(linked("enum { LOW, TOP = 5 }; int other(void) { return TOP; }", "enum { TOP = 6, LOW };",
                 "10 * other() + LOW") == 57);
    CHECK(linked("typedef struct Cell { int a; } Cell_t; int other(void) { return sizeof(Cell_t); }",
                 "typedef struct Cell { int a, b; } Cell_t;", "10 * other() + sizeof(struct Cell)") == 48);
    CHECK(linked("constant int table[2] = {7, 8}; int other(void) { return 1; }",
                 "extern constant int table[2]; __attribute__((reqd_work_group_size(1 == 1, 1, 1)))",
                 "table[v[1]] + other()") == 9);

    cl_kernel letter = kernel_of("kernel void k(global int* v) { v[0] = LETTER; }", "k", "-DLETTER='a'");
    cl_mem values = counting(4);
    ARG(letter, 0, values);
    run(letter, 1, 1);
    CHECK(element(values, 0) == 'a');
    return 0;
}
