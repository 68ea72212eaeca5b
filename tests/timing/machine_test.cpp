// What a vendor's compiler and the memory system make of a kernel, beyond the operations that it states.
#include <fmt/format.h>

#include "emulate/analyse/variation.hpp"
#include "support.hpp"
#include "timing/model.hpp"

namespace perfcast::test {
namespace {

/// `body` has its thread's index in `i`.
std::string cuda_kernel(std::string_view parameters, std::string_view body) {
    return fmt::format("__global__ void k({}) {{ int i = blockIdx.x * blockDim.x + threadIdx.x; {} }}",
                       parameters, body);
}

Prediction analyse(const std::string& code, std::string_view members = R"("global": "1M")") {
    return predict(launch_of(code, fmt::format(R"("language": "cuda", "local": 256, {})", members)), {},
                   analytic_model);
}

/// How many times over a lone warp waits as long as for DRAM.
double round_trips(std::string_view parameters, std::string_view body) {
    const Launch launch = launch_of(cuda_kernel(parameters, body), R"("language": "cuda")");
    const Kernel kernel = compile(load_source(launch), "", find_device("a100").target());
    Invocation invocation{.range = {.global = {32, 1, 1}, .local = {32, 1, 1}}};
    invocation.arguments.resize(kernel.signature.parameters.size());
    const Workload workload = Emulator(kernel).run(invocation);
    const Device device = find_device("a100");
    const timing::Scenario scenario{workload, timing::Hardware(device, {}), {.cache = Cache::cold}};
    const timing::Timing timing =
        timing::estimate_time(scenario, timing::route_traffic(scenario, Cache::cold));
    return std::floor(timing.all_stalls()[timing::Stall::long_scoreboard] / device.dram_latency + 0.25);
}

TEST(ExecutedFlops, ADivisionIsItsRefinementUnlessMathsIsFast) {
    const std::string code = cuda_kernel("float* x, const float* y", "x[i] /= y[i];");
    const Prediction exact = analyse(code);
    EXPECT_EQ(exact.work.fp32_flops, mebi);
    // nvcc refines a reciprocal with five FMAs.
    EXPECT_EQ(exact.counters.fp32_flops, 10 * mebi);
    EXPECT_LE(analyse(code, R"("global": "1M", "options": ["--use_fast_math"])").counters.fp32_flops, mebi);
}

TEST(Scheduling, ALoadWaitsOnlyForStoresThatMayBeToItsAddress) {
    const char* copies = "b[i] = 2 * a[i]; b[i + 64] = 2 * a[i + 64]; b[i + 128] = 2 * a[i + 128];";
    EXPECT_EQ(round_trips("float* a, float* b", copies), 3);
    EXPECT_EQ(round_trips("float* __restrict__ a, float* __restrict__ b", copies), 1);
    EXPECT_EQ(round_trips("float* a", "a[i] *= 2; a[i + 64] *= 2; a[i + 128] *= 2;"), 1);
}

TEST(Parameters, AStructIsCopiedOnlyWhereTheKernelChangesIt) {
    const auto private_bytes = [](const char* body) {
        return analyse("struct Table { float at[64]; };" + cuda_kernel("Table table, float* x", body))
            .work.private_bytes_stored;
    };
    EXPECT_EQ(private_bytes("x[i] = table.at[i % 64];"), 0);
    EXPECT_GE(private_bytes("table.at[i % 61] = 1; x[i] = table.at[i % 64];"), 256 * mebi);
}

TEST(Stores, OfOneSectorInARowLeaveL1Together) {
    const Counters fields =
        analyse(cuda_kernel("float* x", "x[3 * i] = 1; x[3 * i + 1] = i; x[3 * i + 2] = 3;")).counters;
    EXPECT_TRUE(is_within(0.01, fields.l1_write_bytes, 3 * 12 * mebi));
    EXPECT_GE(fields.l2_write_bytes, 12 * mebi);
    EXPECT_LT(fields.l2_write_bytes, 2 * 12 * mebi);
}

TEST(Stores, HalfTheAddressSpaceApartAreStrided) {
    const Launch launch = launch_of("kernel void k(global char* x) { x[get_global_id(0) << 63] = 1; }");
    const auto counts = emulate::count_by_variation(compile(load_source(launch), "", {}));
    EXPECT_EQ(counts.at(0).at("strided_store"), 1);
}

TEST(Loads, SkipL1WhereTheFlagsSaySo) {
    const std::string code = cuda_kernel("const float* x, float* y", "y[i] = x[i] + x[i + 1] + x[i + 2];");
    EXPECT_GT(analyse(code).counters.l1_hit_pct, 40);
    EXPECT_EQ(analyse(code, R"("global": "1M", "options": ["-Xptxas", "-dlcm=cg"])").counters.l1_hit_pct, 0);
}

TEST(Products, OnPascalTakeThreeSlotsOfTheFullRate) {
    const Prediction chain = predict_code(
        "kernel void k(global int* v) { int x = v[get_global_id(0)];"
        "  for (int i = 0; i < 1000; i++) x = x * x + 7; v[get_global_id(0)] = x; }",
        R"("global": "1M", "device": "gtx-1080")");
    EXPECT_TRUE(is_within(0.5, chain.time_us * chain.clock_mhz, 3 * 1000.0 * mebi / 2560));
}

TEST(Loads, OnPascalSkipL1UnlessReadOnlyAndThenQueueAtOneUnitOfL2) {
    const auto on = [](const std::string& device, const std::string& qualifier) {
        return predict_code(
            "kernel void k(global const float* " + qualifier +
                " table, global float* out) {"
                "  float sum = 0; for (int i = 0; i < 100; i++) sum += table[i] * get_global_id(0);"
                "  out[get_global_id(0)] = sum; }",
            R"("global": "1M", "device": ")" + device + '"');
    };
    const Prediction plain = on("gtx-1080", "");
    EXPECT_EQ(plain.counters.l1_hit_pct, 0);
    // A warp's hundred requests take about a cycle each, whatever the number of SMs.
    EXPECT_TRUE(is_within(0.5, plain.time_us * plain.clock_mhz, 100 * mebi / 32));
    EXPECT_LT(on("gtx-1080", "restrict").time_us, plain.time_us / 2);
    EXPECT_GT(on("p100", "").counters.l1_hit_pct, 90);
}

TEST(Atomics, AWarpsIntegerSumsAreMergedAndOthersAreNot) {
    const auto time_of = [](const char* parameter, const char* update) {
        return analyse(cuda_kernel(parameter, update)).terms_us.at("atomics");
    };
    const double merged = time_of("unsigned* sum", "atomicAdd(sum, 1);");
    EXPECT_GT(time_of("unsigned* sum", "atomicInc(sum, 1000);"), 16 * merged);
    EXPECT_GT(time_of("float* sum", "atomicAdd(sum, 1);"), 16 * merged);
}

TEST(Imbalance, ALaunchLastsAsLongAsItsSlowestGroup) {
    const std::string code = cuda_kernel(
        "float* x",
        "float v = x[i]; for (int r = 0; r < (blockIdx.x ? 1 : 100000); ++r) v = v * v + 1; x[i] = v;");
    EXPECT_TRUE(is_within(0.25, analyse(code).time_us, analyse(code, R"("global": 256)").time_us));
}

}  // namespace
}  // namespace perfcast::test
