// The simulated SM and caches, on kernels whose answer follows from arithmetic.
#include <numeric>

#include <fmt/format.h>

#include "predict/scenario_json.hpp"
#include "support.hpp"
#include "timing/fit.hpp"

namespace perfcast::test {
namespace {

/// `body` has its thread's index in `i`, and a value in `v` that is stored afterwards.
Prediction simulate(std::string_view body, std::string_view members) {
    return predict_code(fmt::format(R"(__global__ void k(const float* x, float* y, int n) {{
        int i = blockIdx.x * blockDim.x + threadIdx.x; float v = i;
        {}
        y[i] = v; }})",
                                    body),
                        fmt::format(R"("language": "cuda", {})", members));
}

double cycles_of(const Prediction& prediction) {
    return (prediction.time_us - prediction.terms_us.at("launch_overhead")) * prediction.clock_mhz;
}

std::string largest_stall(const Prediction& prediction) {
    return std::ranges::max_element(prediction.stalls_pct, {}, [](const auto& stall) { return stall.second; })
        ->first;
}

constexpr const char* chain =
    "for (int r = 0; r < n; ++r) _Pragma(\"unroll\") for (int j = 0; j < 128; ++j) v = fmaf(v, v, 1);";

// An A100's FMA takes four cycles, and its scheduler's pipe takes a warp's in two.
TEST(Sm, WarpsHideEachOthersLatencyUntilThePipeIsFull) {
    for (const auto& [threads, cycles] : {std::pair{32, 4.0}, {128, 4.0}, {512, 8.0}, {1024, 16.0}}) {
        const Prediction own =
            simulate(chain, fmt::format(R"("global": {0}, "local": {0}, "args": {{"n": 5000}})", threads));
        EXPECT_TRUE(is_within(0.1, cycles_of(own) / 5000 / 128, cycles)) << threads;
    }
}

TEST(Sm, WarpsInLoopsOfTheirOwnRunSideBySide) {
    const std::string launch = R"("global": 128, "local": 128, "args": {"n": 5000})";
    const std::string apart = fmt::format(
        "if (i < 32) {{ {0} }} else if (i < 64) {{ v += 1; {0} v *= 3; }} else {{ v *= v; {0} v -= i; }}",
        chain);
    EXPECT_TRUE(is_within(0.05, simulate(apart, launch).time_us, simulate(chain, launch).time_us));
}

TEST(Sm, ABarrierPutsThoseLoopsInARow) {
    const std::string launch = R"("global": 64, "local": 64, "args": {"n": 5000})";
    const Prediction in_turn =
        simulate(fmt::format("if (i < 32) {{ {0} }} __syncthreads(); if (i >= 32) {{ {0} }}", chain), launch);
    EXPECT_TRUE(is_within(0.05, cycles_of(in_turn), 2 * cycles_of(simulate(chain, launch))));
    EXPECT_NEAR(in_turn.stalls_pct.at("barrier"), 100.0 / 3, 3);
}

TEST(Sm, WarpsThatTakeTurnsBetweenBarriersDoNotOverlap) {
    const std::string launch = R"("global": 256, "local": 256, "args": {"n": 5000})";
    const Prediction in_turn = simulate(fmt::format("_Pragma(\"unroll 1\") for (int w = 0; w < 8; ++w) {{ if "
                                                    "(i / 32 == w) {{ {} }} __syncthreads(); }}",
                                                    chain),
                                        launch);
    EXPECT_TRUE(is_within(0.1, cycles_of(in_turn), 8 * 4 * 5000 * 128));
}

TEST(Sm, PascalsBarrierIsNoFenceOfTheDevice) {
    const auto fenced_pct = [](const char* wait) {
        Prediction own = simulate(fmt::format("for (int r = 0; r < n; ++r) {{ y[i] = r; {}(); }}", wait),
                                  R"("device": "p100", "global": 256, "local": 256, "args": {"n": 5000})");
        return own.stalls_pct["membar"];
    };
    EXPECT_EQ(fenced_pct("__syncthreads"), 0);
    EXPECT_GT(fenced_pct("__threadfence"), 50);
}

TEST(Sm, OneGroupMoreThanFitsTakesAWaveMore) {
    const auto time_of = [](int groups) {
        return cycles_of(simulate(
            chain, fmt::format(R"("global": {}, "local": 32, "shared_bytes": "100K", "args": {{"n": 500}})",
                               32 * groups)));
    };
    EXPECT_TRUE(is_within(0.01, time_of(108), time_of(1)));
    EXPECT_TRUE(is_within(0.02, time_of(109), 2 * time_of(1)));
    EXPECT_TRUE(is_within(0.02, time_of(108 * 50), 50 * time_of(1)));
}

TEST(Sm, TimeGrowsEvenlyWhereLoopsAndWavesAreCutShort) {
    const char* body =
        "for (int r = 0; r < n; ++r) { v = sqrtf(v + x[(i + r * 256) & 4095]); __syncthreads(); }";
    const auto per_trip = [&](int trips) {
        return cycles_of(simulate(
                   body, fmt::format(R"("global": "4M", "local": 256, "args": {{"n": {}}})", trips))) /
               trips;
    };
    for (const int trips : {64, 256, 4096})
        EXPECT_TRUE(is_within(0.1, per_trip(trips), per_trip(100000))) << trips;
}

TEST(Sm, OneWarpsWaitAtAFlagDoesNotGrowThroughLaterBarriers) {
    const auto time_of = [](const char* first) {
        return simulate(fmt::format(R"(__shared__ float tile[256];
            if (threadIdx.x == 0) {{ {} }}
            __syncthreads();
            _Pragma("unroll") for (int pass = 0; pass < 24; ++pass) for (int r = n; r > 0; r /= 2) {{
                if (threadIdx.x < r) tile[threadIdx.x] += tile[threadIdx.x + r];
                __syncthreads();
            }}
            v = tile[0];)",
                                    first),
                        R"("global": "256K", "local": 256, "args": {"n": 128})")
            .time_us;
    };
    const char* waiting =
        "int* flags = (int*)x + blockIdx.x; "
        "while (blockIdx.x > 0 && atomicAdd(flags, 0) == 0) {} atomicAdd(flags + 1, 1);";
    EXPECT_TRUE(is_within(0.25, time_of(waiting), time_of("")));
}

TEST(Stalls, NameWhatWarpsWaitFor) {
    const std::string many = R"("global": "4M", "local": 256, "args": {"n": 100})";
    const std::string few = R"("global": 32, "local": 32, "args": {"n": 1000})";
    for (const auto& [body, launch, stall] : std::vector<std::tuple<std::string, std::string, std::string>>{
             {"v = x[i];", R"("global": "64M", "local": 256)", "long_scoreboard"},
             {chain, few, "wait"},
             {chain, many, "math_pipe_throttle"},
             {"for (int r = 0; r < n; ++r) v = __shfl_xor_sync(~0u, v, 1);", few, "short_scoreboard"},
             {fmt::format("if (threadIdx.x == 0) {{ {} }} __syncthreads();", chain), many, "barrier"}}) {
        const Prediction own = simulate(body, launch);
        const std::string largest = largest_stall(own);
        EXPECT_TRUE(largest == stall || (stall == "math_pipe_throttle" && largest == "not_selected"))
            << body << ": " << largest;
        EXPECT_NEAR(std::transform_reduce(own.stalls_pct.begin(), own.stalls_pct.end(), 0.0, std::plus{},
                                          [](const auto& each) { return each.second; }),
                    100, 1e-6);
    }
}

/// An RTX 3080's L2 holds 5 MiB.
double dram_reads(std::string_view body, std::string_view members) {
    return simulate(body, fmt::format(R"("device": "rtx-3080", "cache": "cold", "local": 256, {})", members))
        .counters.dram_read_bytes;
}

TEST(L2, KeepsAStencilsPlanesOnlyWhileTheyFit) {
    const auto reads_of = [](const char* plane) {
        return dram_reads("v = x[i] + x[i + n] + x[i + 2 * n];",
                          fmt::format(R"("global": "64M", "args": {{"n": "{}"}})", plane));
    };
    EXPECT_TRUE(is_within(0.05, reads_of("64K"), 256 * mebi));
    EXPECT_TRUE(is_within(0.05, reads_of("4M"), 3 * 256 * mebi));
}

TEST(L2, KeepsATableThatEveryPassReadsOnlyWhileItFits) {
    const auto reads_of = [](int words) {
        return dram_reads(fmt::format("v = x[i % {}];", words), R"("global": "64M")");
    };
    EXPECT_LT(reads_of(1 << 17U), 0.05 * 256 * mebi);
    EXPECT_TRUE(is_within(0.05, reads_of(1 << 23U), 256 * mebi));
}

TEST(L1, MergesTheStoresOfAStructsFieldsUnlessALoadComesBetween) {
    const auto written_of = [](const char* value) {
        return simulate(fmt::format("float* s = y + n + 5 * i; "
                                    "_Pragma(\"unroll\") for (int j = 0; j < 5; ++j) s[j] = {};",
                                    value),
                        R"("global": "4M", "local": 256, "args": {"n": "4M"})")
            .counters.l2_write_bytes;
    };
    EXPECT_LT(written_of("v + j"), 0.6 * written_of("x[i + j * n]"));
    EXPECT_TRUE(is_within(0.01, written_of("x[i + j * n]"), (1 + (5 * 5)) * 16 * mebi));
}

TEST(L1, KeepsATableThatOnlyTheFirstGroupsRead) {
    const Prediction own = simulate("if (blockIdx.x < 4) for (int r = 0; r < n; ++r) v += x[(i + r) & 255];",
                                    R"("global": "64K", "local": 256, "args": {"n": 10000})");
    EXPECT_LT(own.counters.l2_read_bytes, 0.01 * own.counters.l1_read_bytes);
}

TEST(Dram, ScatteredSectorsCostMoreThanTheirBytes) {
    const auto us_per_byte = [](const char* body) {
        const Prediction own = simulate(body, R"("global": "16M", "local": 256, "cache": "cold")");
        return own.terms_us.at("dram_bandwidth") / own.counters.dram_bytes;
    };
    EXPECT_GT(us_per_byte("v = x[(i * 2654435761u) >> 2];"), 1.05 * us_per_byte("v = x[i];"));
}

TEST(Atomics, ACompareAndSwapLoopWaitsForEveryOtherThread) {
    const auto time_of = [](const char* place) {
        return simulate(fmt::format("int* sum = (int*)x + {}; int seen = *sum, was; do {{ was = seen; "
                                    "seen = atomicCAS(sum, was, was * 3 + i); }} while (seen != was);",
                                    place),
                        R"("global": "64K", "local": 64)")
            .time_us;
    };
    // Each success needs a round trip to L2.
    const Device device = find_device("a100");
    EXPECT_GT(time_of("0"), 0.7 * 64 * kibi * device.l2_latency / device.sustained_clock_mhz);
    EXPECT_LT(time_of("i"), 20);
}

// Each lane tries at least once, but a value that stays as it is makes no other try fail.
TEST(Atomics, ACompareAndSwapThatChangesNothingWaitsForNoOther) {
    const auto time_of = [](const char* value) {
        return simulate(
                   fmt::format("unsigned* word = (unsigned*)x; unsigned seen = *word, was; do {{ was = seen; "
                               "seen = atomicCAS(word, was, {}); }} while (seen != was);",
                               value),
                   R"("global": "64K", "local": 64, "args": {"n": 0, "x": {"fill": 0}})")
            .time_us;
    };
    const double changing = time_of("was + i + 1");
    for (const char* value :
         {"was + n", "max(was, i * 2654435761u)", "(was & ~255) | max(was & 255, i % 200u)"})
        EXPECT_LT(time_of(value), changing / 100) << value;
}

TEST(Atomics, AMaximumOfRisingValuesIsNoSum) {
    const auto time_of = [](const char* test) {
        return simulate(
                   fmt::format("int* word = (int*)x; int seen = *word; while ({}) {{ const int was = seen; "
                               "if ((seen = atomicCAS(word, was, __float_as_int(v))) == was) break; }}",
                               test),
                   R"("global": "1M", "local": 256, "args": {"x": {"fill": 0}})")
            .time_us;
    };
    EXPECT_LT(time_of("v > __int_as_float(seen)"), time_of("true") / 100);
}

TEST(Atomics, EveryKindOfLockOrLinkPassesFromOneThreadToTheNext) {
    const Device device = find_device("a100");
    for (const char* body :
         {"while (atomicCAS(word, 0, 1)) {} y[0] += 1; atomicExch(word, 0);",
          "while (atomicCAS(word, 0, 1)) {} y[0] += 1; atomicCAS(word, 1, 0);",
          "while (atomicCAS(word, 0, i + 1)) {} y[0] += 1; atomicExch(word, 0);",
          "do { y[i] = was = seen; } while ((seen = atomicCAS(word, was, i + 1)) != was);",
          "do { was = seen; } while ((seen = atomicCAS(word, was, min(was + 1, n))) != was);"}) {
        const Prediction own = simulate(
            fmt::format("int* word = (int*)x; int seen = *word, was; if (threadIdx.x == 0) {{ {} }}", body),
            R"("global": "256K", "local": 64, "args": {"n": "1M", "x": {"fill": 0}})");
        EXPECT_GT(own.time_us, 0.7 * 4096 * device.l2_latency / device.sustained_clock_mhz) << body;
    }
}

TEST(Atomics, ACompareAndSwapMayWaitForTheWholeGrid) {
    const Prediction own = simulate(
        "int* count = (int*)x; if (threadIdx.x == 0) { atomicAdd(count, 1); "
        "while (atomicCAS(count, gridDim.x, gridDim.x) != gridDim.x) {} }",
        R"("global": 4096, "local": 64, "args": {"x": {"fill": 0}})");
    EXPECT_EQ(own.warnings, Words{});
}

// Every lane reads one bank, which takes a cycle for each, or another bank of four lines, which takes less.
TEST(L1, TakesACycleForEachWordOfABank) {
    for (const char* device : {"rtx-3080", "a100", "h100"}) {
        const auto cycles_at = [&](int stride) {
            return cycles_of(simulate(
                       fmt::format("for (int r = 0; r < n; ++r) v += x[(i & 31) * {} + (r & 7) * 1024];",
                                   stride),
                       fmt::format(R"("device": "{}", "global": 1024, "local": 1024, "args": {{"n": 4000}})",
                                   device))) /
                   (32 * 4000);
        };
        EXPECT_TRUE(is_within(0.1, cycles_at(32), 32)) << device;
        EXPECT_LT(cycles_at(3), 4) << device;
    }
}

// Code for an A100 also runs on its family's narrow units, so it has their scoreboards.
TEST(Sm, AWideFp64UnitAnswersInItsOwnLatency) {
    const Prediction own = simulate(
        "double d = v; for (int r = 0; r < n; ++r) _Pragma(\"unroll\") for (int j = 0; j < 64; ++j) "
        "{ d = fma(d, d, 1.0); d = d > 3 ? 0.5 : d; } v = d;",
        R"("global": 32, "local": 32, "args": {"n": 2000})");
    EXPECT_LT(own.stalls_pct.contains("short_scoreboard") ? own.stalls_pct.at("short_scoreboard") : 0, 1);
}

TEST(HostMemory, ComesOverTheLinkAndNotFromDram) {
    const Prediction own = simulate("v = x[i];", R"("global": "16M", "local": 256, "cache": "cold",
        "args": {"x": {"host": true}, "y": {"host": true}})");
    EXPECT_TRUE(is_within(0.05, own.time_us, 64 * mebi / (find_device("a100").host_gb_per_s * 1e3)));
    EXPECT_LT(own.counters.dram_bytes, mebi);
    EXPECT_TRUE(mentions(own.findings.at(0).message, {"host"}));

    const auto time_of = [](bool is_on_host) {
        return simulate("v = x[i % 65536];", fmt::format(R"("device": "mi300a", "global": "16M",
            "local": 256, "args": {{"x": {{"host": {}}}}})",
                                                         is_on_host))
            .time_us;
    };
    EXPECT_EQ(time_of(true), time_of(false));
}

TEST(Atomics, RowsThatATableChoosesAreNoHotSpot) {
    const auto time_of = [](const char* row) {
        return predict_code(fmt::format(R"(__global__ void k(const int* rows, double* y) {{
                int i = blockIdx.x * blockDim.x + threadIdx.x;
                for (int r = 0; r < 256; ++r) atomicAdd(y + ({}) * 65536 + i, 1.0); }})",
                                        row),
                            R"("language": "cuda", "global": "64K", "local": 256,
                               "args": {"rows": {"count": 256, "fill": 0}})")
            .time_us;
    };
    EXPECT_TRUE(is_within(0.25, time_of("rows[r] + r"), time_of("r")));
}

TEST(SharedMemory, AnUnsignedIndexWrapsAsItsAddressDoes) {
    const Prediction own = simulate(R"(__shared__ int tile[64];
        tile[threadIdx.x] = n * threadIdx.x;
        __syncthreads();
        const int* end = tile + 64;
        unsigned back = threadIdx.x + n - 3;
        for (int r = 0; r < end[~back]; ++r) v = v * v + 1;)",
                                    R"("global": 64, "local": 64, "args": {"n": 3})");
    EXPECT_EQ(own.work.fp32_flops, 2 * 3 * 63 * 64 / 2);
}

TEST(Scenario, KeepsItsTimeAsText) {
    for (const char* device : {"h100", "mi300x"}) {
        const Launch launch = launch_of(
            R"(kernel void k(global const float* x, global float* y, int n) {
            local float tile[256]; int i = get_global_id(0), own = get_local_id(0);
            tile[own] = x[i] + x[i + n]; barrier(CLK_LOCAL_MEM_FENCE);
            if (own < 64) for (int r = 0; r < get_group_id(0) % 7; ++r) y[i] += sqrt(tile[own * 4]); })",
            fmt::format(
                R"("device": "{}", "global": "32M", "local": 256, "cache": "cold", "args": {{"n": "1M"}})",
                device));
        const auto own =
            std::get<Prediction>(predict_isolated({launch}, {.extras = {.scenario = true}}).front());
        timing::Scenario read = read_scenario(own.scenario);
        read.gpu = timing::Hardware(read.gpu, timing::builtin_fit().factors);
        EXPECT_TRUE(is_within(1e-5, timing::total_us(read), own.time_us)) << device;
    }
}

}  // namespace
}  // namespace perfcast::test
