// Counts against closed forms and against a full run, and what becomes of loops that never end.
#include <numbers>

#include <gmock/gmock.h>

#include "emulate/trial.hpp"
#include "perfcast/report.hpp"
#include "support.hpp"

namespace perfcast::test {
namespace {

/// `body` starts on line 3.
std::string kernel_with(const std::string& body) {
    return "kernel void k(global volatile int* out, global const int* in, int n, int m, long big) {\n"
           "const int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);\n" +
           body + "\n}";
}

/// `out` is volatile, so that the optimiser keeps every store and the source tells their number.
struct Count {
    const char* name;
    const char* body;
    const char* launch;
    double stores;
    double elements;       ///< of `out`, up to the last one written
    bool is_huge = false;  ///< too long to run in full
};

std::ostream& operator<<(std::ostream& out, const Count& count) {
    return out << count.body;
}

constexpr double triangle(double n) {
    return n * (n + 1) / 2;
}

constexpr auto known_counts = std::to_array<Count>({
    {"guard", "if (x < n) out[x] = 1;", R"("global": "1M", "args": {"n": 700001})", 700001, 700001},
    {"guard_in_first_group", "if (x < n) out[x] = 1;", R"("global": "1M", "args": {"n": 3})", 3, 3},
    {"narrow_band", "if (x >= n && x < m) out[x] = 1;",
     R"("global": "1M", "args": {"n": 400100, "m": 400400})", 300, 400400},
    {"guard_2d", "if (x < n && y < m) out[y * n + x] = 1;",
     R"("global": [1024, 512], "local": [16, 16], "args": {"n": 1001, "m": 333})", 1001 * 333, 1001 * 333},
    {"interior_3d",
     "if (x > 0 && x < n - 1 && y > 0 && y < n - 1 && z > 0 && z < m - 1) out[(z * n + y) * n + x] = 1;",
     R"("global": [96, 96, 48], "local": [8, 8, 4], "args": {"n": 90, "m": 41})", 88 * 88 * 39,
     (((39 * 90) + 88) * 90) + 89},
    {"short_last_group", "out[x] = 1;", R"("global": 1030, "local": 256)", 1030, 1030},
    {"short_last_groups_3d", "out[(z * 35 + y) * 101 + x] = 1;",
     R"("global": [101, 35, 9], "local": [16, 4, 4])", 101 * 35 * 9, 101 * 35 * 9},
    {"triangle_of_items", "if (x <= y) out[y * 768 + x] = 1;", R"("global": [768, 768], "local": [16, 16])",
     triangle(768), 768 * 768},
    {"diagonal", "if (x == y) out[x] = 1;", R"("global": [768, 768], "local": [16, 16])", 768, 768},
    {"triangle_of_iterations", "for (int i = 0; i <= x; ++i) out[i] = 1;", R"("global": 2048, "local": 64)",
     triangle(2048), 2048},
    {"every_other_group", "if (get_group_id(0) % 2 == 1) out[x] = 1;", R"("global": "1M", "local": 256)",
     mebi / 2, mebi},
    {"every_seventh_group", "if (get_group_id(0) % 7 == 0) out[x] = 1;", R"("global": 448000, "local": 64)",
     64000, 6994 * 64},
    {"rotated_index", "out[(x + m) % n] = 1;", R"("global": "1M", "args": {"n": "1M", "m": 12345})", mebi,
     mebi},
    {"repeating_index", "out[x % n] = 1;", R"("global": "1M", "args": {"n": 100000})", mebi, 100000},
    {"ring_buffer", "for (int i = 0; i < n; ++i) out[i % m] = 1;",
     R"("global": 32, "args": {"n": 50500, "m": 1000})", 32 * 50500, 1000},
    {"tree_step", "if (x % n == 0) out[x] = 1;", R"("global": "16M", "local": 256, "args": {"n": 8192})",
     2048, (16 * mebi) - 8191},
    {"float_counter", "for (float t = 0; t < n; t += 1) out[x] = 1;",
     R"("global": "1M", "args": {"n": 20000})", 20000 * mebi, mebi, true},
    {"every_fourth_iteration", "for (int i = 0; i < n; ++i) if (i % 4 == 3) out[i] = 1;",
     R"("global": 32, "args": {"n": 40000})", 32 * 10000, 40000},
    {"early_iterations_only", "for (int i = 0; i < n; ++i) { if (i < m) out[x] = 2; out[x] = 1; }",
     R"("global": 32, "args": {"n": 50000, "m": 12345})", 32 * 62345, 32},
    {"nested", "for (int i = 0; i < n; ++i) for (int j = 0; j < m; ++j) out[i * m + j] = 1;",
     R"("global": 32, "args": {"n": 300, "m": 211})", 32 * 300 * 211, 300 * 211},
    {"nested_triangle", "for (int i = 0; i < n; ++i) for (int j = 0; j <= i; ++j) out[j] = 1;",
     R"("global": 32, "args": {"n": 500})", 32 * triangle(500), 500},
    {"grid_stride", "for (int i = x; i < n; i += get_global_size(0)) out[i] = 1;",
     R"("global": 2048, "args": {"n": 1000003})", 1000003, 1000003},
    {"not_equal_exit", "for (int i = 0; i != n; i += m) out[i] = 1;",
     R"("global": 32, "args": {"n": 90000, "m": 3})", 32 * 30000, 89998},
    {"counting_down", "for (int i = n; i >= 0; i -= m) out[i] = 1;",
     R"("global": 32, "args": {"n": 70000, "m": 7})", 32 * 10001, 70001},
    {"wrapping_exit", "for (ushort i = n; i != (ushort)m; ++i) out[i] = 1;",
     R"("global": 32, "args": {"n": 50000, "m": 9000})", 32 * (15536 + 9000), 65536},
    {"doubling", "for (int i = 1; i < n; i *= 2) out[i] = 1;", R"("global": "64K", "args": {"n": 1000})",
     65536 * 10, 513},
    {"early_break", "for (int i = 0; i < n; ++i) { out[i] = 1; if (i * 3 >= m) break; }",
     R"("global": 32, "args": {"n": 1000000, "m": 60000})", 32 * 20001, 20001},
    {"break_on_data", "for (int i = 0; i < n; ++i) { if (in[i] == m) break; out[i] = 1; }",
     R"("global": 32, "args": {"n": 1000000, "m": 777, "in": {"fill": "iota"}})", 32 * 777, 777},
    {"one_heavy_group", "for (int i = 0; i < (get_group_id(0) == 100 ? n : 1); ++i) out[x] = 1;",
     R"("global": "1M", "local": 256, "args": {"n": 20000})", mebi + (256 * 19999), mebi},
    {"return_from_a_nest",
     "for (int i = 0; i < n; ++i) for (int j = 0; j < 64; ++j) { if (i * 64 + j == m) return; out[i * 64 + "
     "j] = 1; }",
     R"("global": 64, "args": {"n": 4096, "m": 20000})", 64 * 20000, 20000},
    {"break_before_a_store",
     "for (int i = 0; i < n; ++i) { if (i * 4096 + x >= m) break; out[i * 4096 + x] = 1; }",
     R"("global": 4096, "args": {"n": 1000, "m": 3000001})", 3000001, 3000001},
    {"up_to_a_square_root", "for (long i = 1; i * i <= big; ++i) out[i] = 1;",
     R"("global": 64, "args": {"big": 1e12})", 64e6, 1e6 + 1},
    {"huge_transpose", "if (x < n * n) out[x % n * n + x / n] = 1;",
     R"("global": "1G", "args": {"n": 30001})", 30001.0 * 30001, 30001.0 * 30001, true},
    {"huge_launch", "if (get_global_id(0) < big) out[get_global_id(0)] = 1;",
     R"("global": "16G", "args": {"big": 10000000001})", 10000000001, 10000000001, true},
    {"huge_loop", "for (long i = 0; i < big; ++i) out[i] = 1;", R"("global": 64, "args": {"big": 1e12})",
     64e12, 1e12, true},
    {"huge_nest",
     "for (int i = 0; i < n; ++i) for (int j = 0; j < n; ++j) for (int l = 0; l < m; ++l) out[i + j + l] = "
     "1;",
     R"("global": "1M", "args": {"n": 10000, "m": 5000})", mebi * 5e11, 24998, true},
    {"huge_triangle", "for (int i = x; i < n; ++i) out[i] = 1;", R"("global": "256K", "args": {"n": "256K"})",
     triangle(256 * kibi), 256 * kibi, true},
});

class Sampling : public testing::TestWithParam<Count> {};

TEST_P(Sampling, MatchesTheClosedFormAndAFullRun) {
    const Count& count = GetParam();
    const Launch launch = launch_of(kernel_with(count.body), count.launch);
    const Prediction sampled = predict(launch);
    EXPECT_EQ(sampled.work.global_bytes_stored, 4 * count.stores);
    EXPECT_EQ(sampled.buffers.at("out").min_bytes, static_cast<std::uint64_t>(4 * count.elements));
    if (count.is_huge) return;

    const Prediction full = predict(launch, {.sample = false});
    EXPECT_EQ(full.work.global_bytes_stored, 4 * count.stores);
    EXPECT_EQ(full.buffers.at("out").min_bytes, static_cast<std::uint64_t>(4 * count.elements));
    EXPECT_TRUE(is_within(0.02, sampled.work.global_bytes_loaded, full.work.global_bytes_loaded));
    EXPECT_TRUE(is_within(0.02, sampled.work.int_ops, full.work.int_ops));
}

INSTANTIATE_TEST_SUITE_P(Counts, Sampling, testing::ValuesIn(known_counts), row_name);

TEST(SamplingEffort, DoesNotGrowWithTheLaunch) {
    const Launch launch = launch_of("kernel void k(global float* x) { x[get_global_id(0)] *= 2; }");
    const Emulator emulator(compile(load_source(launch), "", {}));
    const auto groups_run = [&](std::uint64_t items) {
        return emulator.run({.range = {.global = {items, 1, 1}, .local = {256, 1, 1}}, .arguments = {{}}})
            .groups_run;
    };
    EXPECT_LT(groups_run(1U << 20U), 4096 / 10);
    EXPECT_LE(groups_run(1U << 30U), 1.5 * groups_run(1U << 20U));
}

TEST(SamplingEffort, RandomDataGivesTheSameAnswerEachTime) {
    const Launch launch = launch_of(kernel_with("if (in[x] < 25) out[x] = 1;"),
                                    R"("global": "1M", "args": {"in": {"min": 0, "max": 99}})");
    const Prediction prediction = predict(launch);
    EXPECT_TRUE(is_within(0.1, prediction.work.global_bytes_stored, 4 * mebi / 4));
    EXPECT_TRUE(mentions(joined(prediction.assumptions), {"synthetic data in in"}));
    EXPECT_EQ(to_json(predict(launch)), to_json(prediction));
}

TEST(SamplingEffort, SumsThatShareTheirTermsDoNotStallTheAnalysis) {
    std::string body = "for (long i = 0; i < n; ++i) { ulong a = i, b = m;\n";
    for (int step = 0; step < 40; ++step) body += "a += b; b += a;\n";
    const Prediction prediction = predict_code(kernel_with(body + "out[((long)b >> 32) % big] = 1; }"),
                                               R"("global": 32, "args": {"n": 100, "m": 1, "big": 7})");
    EXPECT_TRUE(is_within(1e-9, prediction.work.global_bytes_stored, 4 * 32 * 100));
}

TEST(DistinctBytes, GiveAColdLaunchItsReads) {
    const auto read_bytes_of = [](const char* body) {
        return predict_code(kernel_with(body),
                            R"("global": "256K", "cache": "cold", "args": {"n": 382, "m": 100000000})")
            .counters.dram_read_bytes;
    };
    EXPECT_TRUE(is_within(
        0.02,
        read_bytes_of("int sum = 0; for (int i = 0; i < n; ++i) { int at = i * get_global_size(0) + x;"
                      "if (at < m) sum += in[at]; } out[x] = sum;"),
        4e8));
    // What only an atomic has fetched stays a number when advice changes the load beside it.
    const Prediction mixed = predict_code(
        "kernel void k(global int* a) { int i = get_global_id(0); if (i % 2 == 0) { a[16 * i] = 0; "
        "atomic_inc(a + 16 * i); } else { atomic_inc(a + 16 * i); a[16 * i] += 1; } }");
    ASSERT_FALSE(mixed.findings.empty());
    for (const Finding& finding : mixed.findings) EXPECT_TRUE(std::isfinite(finding.speedup));
}

TEST(DistinctBytes, LeaveOutWhatALaunchHasJustWritten) {
    const Prediction own = predict_code(
        "kernel void k(global const int* in, global int* out, int n) { size_t i = get_global_id(0); "
        "out[i] = in[i]; barrier(CLK_GLOBAL_MEM_FENCE); out[i] += out[i ^ n]; }",
        R"("global": "16M", "local": 256, "cache": "cold", "args": {"n": 1})");
    EXPECT_TRUE(is_within(0.02, own.counters.dram_read_bytes, 64 * mebi));
}

TEST(TooMuchToRun, SaysWhereALoopIsTakenToItsCount) {
    const Prediction own = predict(
        launch_of(R"(kernel void k(global float* y, int n) { uint h = get_global_id(0) | 1; float v = 0;
            for (int j = 0; j < n; ++j) { h *= 1664525; v += h; if (h == 2) break; }
            y[get_global_id(0)] = v; })",
                  R"("global": 1024, "local": 256, "args": {"n": 10000000})"),
        {.step_budget = 20'000}, analytic_model);
    EXPECT_TRUE(is_within(0.001, own.work.fp32_flops, 1024 * 1e7));
    EXPECT_TRUE(mentions(joined(own.assumptions), {"with no early exit"}));
    EXPECT_EQ(own.warnings, Words{});
}

// The inner loop ends with a chance of 1 in 3,000, so a group of 256 stays for about 6 times as many rounds.
TEST(TooMuchToRun, DoesNotTakeALoopToABoundThatItNeverReaches) {
    for (const char* language : {"opencl", "cuda"}) {
        for (const int bound : {10'000'000, 1 << 30U}) {
            const std::string head =
                language == std::string("cuda")
                    ? "__global__ void k(float* y, int n) { unsigned i = blockIdx.x * 256 + threadIdx.x;"
                    : "kernel void k(global float* y, int n) { unsigned i = get_global_id(0);";
            const Prediction own = predict(
                launch_of(
                    head + R"(unsigned h = i * i * 2654435761u + i; float v = 0;
                    for (int pass = 0; pass < 200; ++pass) for (int j = 0; j < n; ++j) {
                        h = h * 1664525 + 1013904223; v += h; if ((h >> 8) % 3000 == 0) break; }
                    y[i] = v; })",
                    fmt::format(R"("language": "{}", "global": "64K", "local": 256, "args": {{"n": {}}})",
                                language, bound)),
                {.step_budget = 100'000}, analytic_model);
            EXPECT_THAT(own.work.fp32_flops / (64 * kibi * 200 * 3000),
                        testing::AllOf(testing::Gt(0.5), testing::Lt(8)))
                << language << " " << bound;
        }
    }
}

TEST(TooMuchToRun, IsSaidInTheFirstLineAndWidensTheInterval) {
    const Launch launch =
        launch_of(kernel_with("if ((long)(x - n) * (x - n) + (long)(y - n) * (y - n) < big) out[x] = 1;"),
                  R"("global": [4096, 4096], "local": [16, 16], "args": {"n": 1500, "big": 250000})");
    const Prediction exact = predict(launch, {}, analytic_model);
    const Prediction sampled = predict(launch, {.step_budget = 10'000}, analytic_model);
    EXPECT_TRUE(is_within(0.001, exact.work.global_bytes_stored, 4 * std::numbers::pi * 250000));
    EXPECT_THAT(text_report(exact), testing::Not(testing::HasSubstr("sample")));
    EXPECT_TRUE(mentions(lines_of(text_report(sampled)).at(0), {"from a sample"}));
    EXPECT_TRUE(is_within(0.15, sampled.work.global_bytes_stored, exact.work.global_bytes_stored));
    EXPECT_GT(sampled.time_interval_us[1] / sampled.time_us, 1.2 * exact.time_interval_us[1] / exact.time_us);
}

TEST(GivenData, OneLongRowAmongManyIsCounted) {
    constexpr int rows = 65536;
    constexpr int long_row = 40'321;
    constexpr int extra = 500'000;
    Launch launch =
        launch_of(kernel_with("for (int i = in[x]; i < in[x + 1]; ++i) out[i] = 1;"), R"("global": 65536)");
    for (int row = 0; row <= rows; ++row)
        launch.args["in"]["values"].push_back((2 * row) + (row > long_row ? extra : 0));
    EXPECT_EQ(predict(launch).work.global_bytes_stored, 4 * ((2 * rows) + extra));
}

TEST(EndlessLoops, AreRefusedWithTheirLine) {
    for (const char* loop : {
             "for (int i = 0; i < n; i += m - 1) out[x] = 1;",
             "for (int i = 1; i < n; i *= m) out[x] = 1;",
             "for (uchar i = 0; i < n; ++i) out[x] = 1;",
             "for (uint i = 1; i != n; i += 2 * m) out[x] = 1;",
             "for (uint i = n; i >= 0; --i) out[x] = 1;",
             "for (float f = 1e9f; f < 2e9f; f += m) out[x] = 1;",
             "for (ushort i = 0; i < 70 * n; ++i) out[x] = 1;",
             "for (uint i = x; i < (long)m << 32; i += get_global_size(0)) out[x] = 1;",
             "for (uint i = x; i < -(uint)m; i += get_global_size(0)) out[i] = 1;",
             "while (true) out[x] = 1;",
         }) {
        EXPECT_TRUE(refuses(launch_of(kernel_with(loop), R"("global": 256, "args": {"n": 1000, "m": 1})"),
                            ErrorCode::endless_loop, {":3"}))
            << loop;
    }
}

TEST(EndlessLoops, AVeryDeepNestGetsAnAnswer) {
    const auto nest = [](int depth, const std::string& bound) {
        std::string loops;
        for (int i = 0; i < depth; ++i) loops += "for (long i = 0; i < " + bound + "; ++i) ";
        return launch_of(kernel_with(loops + "out[x] = 1;"),
                         R"("global": 32, "args": {"n": 5, "big": 1e18})");
    };
    EXPECT_TRUE(mentions(joined(predict(nest(30, "n")).warnings), {":3", "not counted"}));
    EXPECT_TRUE(refuses(nest(3, "big"), ErrorCode::endless_loop, {":3", "months"}));
}

TEST(EndlessLoops, DoNotMatterWhereNoWorkItemEnters) {
    const Prediction prediction =
        predict_code(kernel_with("if (x > n) while (true) out[0] = 1;\nout[x] = 2;"),
                     R"("global": 256, "args": {"n": 1000})");
    EXPECT_EQ(prediction.work.global_bytes_stored, 4 * 256);
    EXPECT_THAT(prediction.warnings, testing::IsEmpty());
}

TEST(EndlessLoops, AWaitForAnotherGroupIsAWarning) {
    for (const char* wait : {"while (out[0] == 0) {}", "while (atomic_add(out, 0) < n) {}"}) {
        const Prediction prediction =
            predict_code(kernel_with(std::string(wait) + "\nout[x + 1] = 1;"),
                         R"("global": 4096, "args": {"n": 16, "out": {"fill": 0}})");
        EXPECT_TRUE(mentions(joined(prediction.warnings), {":3", "waits"})) << wait;
        EXPECT_EQ(prediction.buffers.at("out").min_bytes, 4U * 4097) << wait;
    }
}

TEST(Bounds, AnAccessOutsideIsAWarningWithItsLine) {
    const std::vector<std::pair<const char*, Words>> overruns{
        {"out[x + 1] = 1;", {":3", "writes", "past the end of 'out'"}},
        {"out[x] = in[x - 1];", {":3", "reads", "4 bytes before the start of 'in'"}},
        {"for (int i = 0; i <= n; ++i)\nout[i] = 1;", {":4", "past the end of 'out'"}},
        {"local int tile[64];\ntile[get_local_id(0)] = x;\nbarrier(CLK_LOCAL_MEM_FENCE);\nout[x] = tile[m];",
         {":4", "tile"}},
        {"int own[3] = {x, y, z}, sum = 0;\nfor (int i = 0; i < 4; ++i) sum += own[i];\nout[x] = sum;",
         {":4", "outside 'own'"}},
        {"out[x] = in[(uint)x - 1];", {":3", "'in'", "below zero"}},
        {"out[(x + 12345) % (n + 1)] = 1;", {":3", "past the end of 'out'"}},
        {"int own[4] = {x, y, z, n};\nout[x] = own[x % 5];", {":4", "reads", "past the end"}},
    };
    for (const auto& [body, words] : overruns) {
        const Prediction prediction = predict_code(
            kernel_with(body),
            R"("global": "1M", "local": 128, "args": {"n": "1M", "m": 0, "out": {"count": "1M"}})");
        EXPECT_TRUE(mentions(joined(prediction.warnings), words)) << body;
    }
}

TEST(Bounds, AnAccessBeforeOneLocalArrayMakesNoRoomForAnother) {
    const Launch launch = launch_of(
        "kernel void k(local volatile int* a, local volatile int* b) { a[-100000] = 1; b[20000] = 1; }");
    const Emulator emulator(compile(load_source(launch), "", {}));
    EXPECT_EQ(emulate::try_last_group(emulator.runnable(), {.arguments = {{}, {}}}),
              emulate::Fit::exceeds_local_memory);
}

TEST(Bounds, AnExactFitIsNoWarningAndAnUnusedBufferNeedsNothing) {
    const Prediction prediction =
        predict_code(kernel_with("if (x < n) out[x] = 1;"),
                     R"("global": 1024, "args": {"n": 1000, "out": {"count": 1000}})");
    EXPECT_THAT(prediction.warnings, testing::IsEmpty());
    EXPECT_EQ(prediction.buffers.at("in").min_bytes, 0U);
}

}  // namespace
}  // namespace perfcast::test
