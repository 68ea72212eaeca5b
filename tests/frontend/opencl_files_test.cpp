// OpenCL as projects write it: wrapped, with their hosts' macros, and with the vendors' extensions.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "perfcast/kernel.hpp"
#include "pocl.hpp"

namespace perfcast::test {
namespace {

std::string error_of_code(const std::string& code) {
    try {
        predict_code(code);
    } catch (const Error& error) {
        return error.what();
    }
    return "";
}

TEST(MissingNames, AllMacrosAreNamedAtOnce) {
    EXPECT_TRUE(mentions(error_of_code(R"(kernel void k(global CELL* v) {
        local CELL held[GROUP];
        const int LAST = 3;
        held[LAST] = v[0] * GAIN + cn; })"),
                         {"nothing defines", "CELL", "GROUP", "GAIN", "cn", "-D NAME=VALUE"}));
    EXPECT_THAT(error_of_code("kernel void k(global CELL* v) { const int LAST = 3;\n v[LAST] = 0; }"),
                testing::HasSubstr("nothing defines CELL;"));
}

TEST(MissingNames, ValuesInAListAreNamedAndParametersAreNot) {
    EXPECT_TRUE(
        mentions(error_of_code("kernel void k(global T* v) { T two[] = {LOW, HIGH}; v[0] = two[1]; }"),
                 {"LOW", "HIGH"}));
    EXPECT_THAT(
        error_of_code("kernel void k(global int* v, image1d_t ROW) { v[0] = GAIN * get_image_width(ROW); }"),
        testing::HasSubstr("nothing defines GAIN;"));
}

TEST(MissingNames, ASwitchIsNamedForWhatItWouldDeclare) {
    EXPECT_TRUE(mentions(
        error_of_code("#ifdef SINGLE\ntypedef float real;\n#elif BITS == 64\ntypedef double real;\n#endif\n"
                      "kernel void k(global real* v) { v[0] = 1; }"),
        {"real would be declared with -D SINGLE or -D BITS=64"}));
    EXPECT_TRUE(mentions(
        error_of_code("#ifndef WIDE\n#else\ntypedef long cell;\n#endif\nkernel void k(global cell* v) {}"),
        {"cell would be declared with -D WIDE"}));
    EXPECT_TRUE(mentions(error_of_code("#if defined(OP_ADD)\nkernel void k() {}\n#endif"),
                         {"it would with -D OP_ADD"}));
}

TEST(MissingNames, WhatIsNoMacroGetsNoSuchAdvice) {
    for (const char* body :
         {"v[0] = helper(1);", "int total = 1; v[0] = totl;", "v[threadIdx.x] = 0;", "uint32_t i = 0;",
          "for (at = 0; at < 4; at++) v[at] = 0;", "{ int inner = 1; } v[0] = inner;"}) {
        const std::string message = error_of_code(fmt::format("kernel void k(global int* v) {{ {} }}", body));
        EXPECT_THAT(message,
                    testing::AllOf(testing::HasSubstr("<code>:1:"), testing::Not(testing::HasSubstr("-D"))));
    }
}

TEST(RawStrings, TheirKernelsKeepTheirLines) {
    const Prediction prediction = predict_code(
        "// R\"(not this)\"\nconst char *help = R\"(nor this)\", *text = u8R\"cl(\n#define N 2\n)cl\"\nR\"(\n"
        "kernel void k(global float* v) { v[get_global_id(0)] *= N + 1; }\n)\";",
        R"("global": 64)");
    EXPECT_EQ(prediction.location.line, 6U);
    EXPECT_EQ(prediction.work.fp32_flops, 64);
}

TEST(OpenClDialects, CxxAndOwnOverloadsCompile) {
    const std::string body =
        "kernel void k(global float* v) { v[get_global_id(0)] = fma(v[0], 3.0f, fma(own(), 1)); }";
    EXPECT_EQ(predict_code("typedef struct { float x; } S; S own() { S s = {2}; return s; }\n"
                           "__attribute__((overloadable)) float fma(S s, int n) { return s.x; }\n" +
                               body,
                           R"("global": 64)")
                  .work.fp32_flops,
              128);
    EXPECT_EQ(
        predict_code(
            "struct own { float x = 2; };\ntemplate <class T> float fma(T s, int) { return s.x; }\n" + body,
            R"("global": 64, "options": ["-cl-std=CLC++2021"])")
            .work.fp32_flops,
        128);
}

TEST(OpenClDialects, EitherVendorsOptionsAreTaken) {
    for (const char* device : {"a100", "mi210"}) {
        const Prediction prediction = predict_code(
            saxpy,
            fmt::format(
                R"("device": "{}", "options": ["-cl-nv-arch sm_80 -O5 -fno-bin-llvmir -mllvm -amdgpu-x"])",
                device));
        EXPECT_TRUE(mentions(joined(prediction.warnings),
                             {"-cl-nv-arch=sm_80 is ignored", "-mllvm=-amdgpu-x is ignored"}));
    }
}

TEST(GlobalOffset, IdsStartThere) {
    const std::string code = R"(kernel void k(global int* v, global int* w) {
        v[get_global_id(1) * 100 + get_global_id(0)] = 1;
        w[get_global_offset(1) + get_group_id(0) * get_local_size(0) + get_local_id(0)] = 1; })";
    for (const char* device : {"a100", "mi210"}) {
        const Prediction prediction =
            predict_code(code, fmt::format(R"("global": [64, 4], "offset": [0, 3], "device": "{}")", device));
        EXPECT_EQ(prediction.buffers.at("v").min_bytes, 4U * (600 + 64));
        EXPECT_EQ(prediction.buffers.at("w").min_bytes, 4U * (3 + 64));
    }
    EXPECT_TRUE(refuses(launch_of(saxpy, R"("global": 64, "offset": [1, 1])"), ErrorCode::invalid_launch,
                        {"more dimensions"}));
    EXPECT_TRUE(
        mentions(joined(predict_code(saxpy, R"("offset": "my own")").warnings), {"'offset' has no effect"}));
}

/// What each of 64 work-items computes. It has `i`, and a zero `z` that the compiler cannot see.
std::vector<std::uint32_t> results_of(const std::string& expression) {
    const Launch launch = launch_of(fmt::format(
        "kernel void k(global uint* v, uint z) {{ int i = get_global_id(0); v[i] = {}; }}", expression));
    const Kernel kernel = compile(load_source(launch), "", find_device("mi210").target());
    return values_of<std::uint32_t>(
        execute(kernel, {.range = {.global = {64, 1, 1}, .local = {64, 1, 1}},
                         .arguments = {{.size_bytes = 256}, {.bytes = std::vector<std::byte>(4)}}})[0]);
}

TEST(PackedArithmetic, GivesWhatItsSpecificationSays) {
    for (const auto& [expression, expected] : std::initializer_list<std::pair<const char*, std::uint32_t>>{
             {"amd_bfe(0xABCDu + z, 4u, 8u)", 0xBC},
             {"amd_bfe((int)(0xABCD + z), 4u, 8u)", -0x44},
             {"amd_bfe(0xABCDu + z, 4u, 0u)", 0},
             {"amd_bfm(3u + z, 4u)", 0x70},
             {"amd_sad(0x01020304u + z, 0x04030201u, 10u)", 18},
             {"amd_sadhi(0x01020304u + z, 0x04030201u, 10u)", 0x8000A},
             {"amd_msad(0x01020304u + z, 0x00030001u, 0u)", 4},
             {"amd_sadw(0x00100001u + z, 0x00010003u, 1u)", 18},
             {"amd_sad4((uint4)(1, 2, 3, 4 + z), (uint4)(0), 5u)", 15},
             {"amd_qsad(0x0504030201ul + z, 0u, 0ul)", 0x000E000A},
             {"amd_lerp(0xFF000301u + z, 0xFF000002u, 0x00000001u)", 0xFF000102},
             {"amd_pack((float4)(1.6f + z, -5, 300, 4))", 0x04FF0002},
             {"amd_unpack2(0x00070000u + z)", 7},
             {"amd_median3((int)(9 + z), -4, 2)", 2},
             {"amd_min3(9u + z, 4u, 6u) + amd_max3(1.f + z, 30.f, 2.f)", 34},
             {"dot((char4)(-1, 2, 3, z), (uchar4)(200, 1, 1, 1))", -195},
             {"dot((uchar4)(255, 2, 3, z), (uchar4)(2, 1, 1, 1))", 515},
             {"dot_4x8packed_su_int(0xFFu + z, 0xFFu)", -255},
             {"dot_acc_sat_4x8packed_ss_int(0xFFu + z, 0xFFu, INT_MAX)", INT32_MAX}})
        EXPECT_EQ(results_of(expression)[0], expected) << expression;
}

TEST(AmdLanes, ValuesGoWhereTheirPatternSays) {
    // Lanes 16 and 37, which start a row and lie within one.
    for (const auto& [expression, first, second] :
         std::initializer_list<std::tuple<const char*, unsigned, unsigned>>{
             {"__builtin_amdgcn_ds_swizzle(i, 0x041F)", 17, 36},
             {"__builtin_amdgcn_ds_swizzle(i, 0x801B)", 19, 38},
             {"__builtin_amdgcn_update_dpp(99, i, 0x111, 15, 15, false)", 99, 36},
             {"__builtin_amdgcn_mov_dpp(i, 0x121, 15, 15, true)", 31, 36},
             {"__builtin_amdgcn_update_dpp(99, i, 0x142, 10, 15, false)", 15, 99},
             {"__builtin_amdgcn_mbcnt_hi(-1, __builtin_amdgcn_mbcnt_lo(-1, 0))", 16, 37}}) {
        const std::vector<std::uint32_t> results = results_of(expression);
        EXPECT_EQ(std::pair(results[16], results[37]), std::pair(first, second)) << expression;
    }
}

}  // namespace
}  // namespace perfcast::test
