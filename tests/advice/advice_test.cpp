// What a finding promises, against the prediction for the source with that change made; and each line's cost.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "perfcast/report.hpp"
#include "support.hpp"

namespace perfcast::test {
namespace {

struct Fix {
    const char* name;
    const char* kind;
    const char* code;  ///< fixed where FIXED is 1
    const char* launch;
    const char* fixed_launch = nullptr;
};

class Advice : public testing::TestWithParam<Fix> {};

TEST_P(Advice, PromisesWhatTheChangeGives) {
    const Fix& row = GetParam();
    const auto version = [&](int fixed, const char* members) {
        return predict(launch_of(row.code, fmt::format(R"("defines": {{"FIXED": {}}}, {})", fixed, members)),
                       {}, analytic_model);
    };
    const Prediction before = version(0, row.launch);
    const Prediction after = version(1, row.fixed_launch != nullptr ? row.fixed_launch : row.launch);
    const auto finding = std::ranges::find(before.findings, row.kind, &Finding::kind);
    ASSERT_NE(finding, before.findings.end());
    EXPECT_GT(before.time_us / after.time_us, 1.3);
    EXPECT_TRUE(is_within(0.25, finding->speedup, before.time_us / after.time_us));
    EXPECT_TRUE(mentions(text_report(before), {finding->remedy + ", about ", "× faster"}));
}

INSTANTIATE_TEST_SUITE_P(
    Causes, Advice,
    testing::Values(
        Fix{"strided", "uncoalesced_access", R"(kernel void k(global const float* x, global float* y) {
                    y[get_global_id(0)] = x[get_global_id(0) * (FIXED ? 1 : 8)]; })",
            R"("global": ["16M"])"},
        Fix{"row_for_each_item", "uncoalesced_access",
            R"(kernel void k(global const float* a, global float* y, int n) {
                    int i = get_global_id(0); float sum = 0;
                    for (int k = 0; k < n; ++k) sum += a[FIXED ? k * 262144 + i : i * n + k];
                    y[i] = sum; })",
            R"("global": ["256K"], "args": {"n": 256})"},
        Fix{"conflicts", "bank_conflicts", R"(kernel void k(global float* y, int n) {
                    local float tile[32][32 + FIXED]; int x = get_local_id(0) % 32; float sum = 0;
                    tile[get_local_id(0) / 32][x] = x; barrier(CLK_LOCAL_MEM_FENCE);
                    for (int k = 0; k < n; ++k) sum += tile[x][k % 32];
                    y[get_global_id(0)] = sum; })",
            R"("global": ["1M"], "local": [256], "args": {"n": 128})"},
        Fix{"one_sum", "atomic_contention", R"(kernel void k(global int* sums, global const int* x) {
                    int i = get_global_id(0); atomic_xchg(&sums[FIXED ? i % 1048576 : 0], x[i]); })",
            R"("global": ["16M"])"},
        Fix{"alternate_lanes", "divergence", R"(kernel void k(global float* y, int n) {
                    int i = get_global_id(0); float v = y[i];
                    if ((FIXED ? i / 128 : i) % 4 == 0) for (int k = 0; k < n; ++k) v = v * v + 0.5f;
                    y[i] = v; })",
            R"("global": ["4M"], "local": [1024], "args": {"n": 2000})"},
        Fix{"narrow_groups", "partial_warps", R"(kernel void k(global float* y, int n) {
                    float v = y[get_global_id(0)];
                    for (int k = 0; k < n; ++k) v = v * v + 0.5f;
                    y[get_global_id(0)] = v; })",
            R"("global": ["4M"], "local": [8], "args": {"n": 2000})",
            R"("global": ["4M"], "local": [32], "args": {"n": 2000})"},
        Fix{"few_groups", "small_launch", R"(kernel void k(global float* y, int n) {
                    for (int i = get_global_id(0); i < n; i += get_global_size(0)) y[i] = y[i] * 2; })",
            R"("global": [1024], "local": [256], "args": {"n": "16M"})",
            R"("global": [27648], "local": [256], "args": {"n": "16M"})"},
        Fix{"large_tile", "low_occupancy", R"(kernel void k(global const float* x, global float* y) {
                    local float tile[FIXED ? 64 : 10000];
                    tile[get_local_id(0)] = x[get_global_id(0)]; barrier(CLK_LOCAL_MEM_FENCE);
                    y[get_global_id(0)] = tile[63 - get_local_id(0)]; })",
            R"("global": ["16M"], "local": [64])"},
        Fix{"naive_product", "repeated_loads",
            R"(kernel void k(global const float* restrict a, global const float* restrict b, global float* c) {
                    enum { tile = FIXED ? 4 : 1 }; float sums[tile][tile] = {0};
                    int x = get_group_id(0) * 32 * tile + get_local_id(0), y = get_global_id(1) * tile;
                    for (int k = 0; k < 2048; ++k)
                        for (int i = 0; i < tile; ++i) for (int j = 0; j < tile; ++j)
                            sums[i][j] += a[(y + i) * 2048 + k] * b[k * 2048 + x + 32 * j];
                    for (int i = 0; i < tile; ++i) for (int j = 0; j < tile; ++j) c[(y + i) * 2048 + x + 32 * j] = sums[i][j]; })",
            R"("global": [2048, 2048], "local": [32, 8], "device": "rtx-3080")",
            R"("global": [512, 512], "local": [32, 8], "device": "rtx-3080")"},
        Fix{"bytes", "narrow_loads", R"(
                    #if FIXED
                    #define uchar uchar4
                    #endif
                    kernel void k(global const uchar* x, global uchar* y) { y[get_global_id(0)] = x[get_global_id(0)]; })",
            R"("global": ["256M"], "local": [256])", R"("global": ["64M"], "local": [256])"},
        Fix{"one_load_at_a_time", "few_loads_in_flight",
            R"(kernel void k(global const float* x, global float* y, int n) {
                    float sum = 0; size_t step = get_global_size(0);
                    #pragma unroll 1
                    for (size_t i = get_global_id(0); i < n; i += (1 + FIXED) * step) sum += FIXED ? x[i] + x[i + step] : x[i];
                    y[get_global_id(0)] = sum; })",
            R"("global": [27648], "local": [256], "args": {"n": "256M"})"}),
    row_name);

TEST(Advice, DoesNotPromiseToSaveTheBytesThatOtherFieldsNeed) {
    const Prediction prediction = predict_code(R"(kernel void k(global const float* p, global float* y) {
        int i = get_global_id(0);
        float sum = p[3 * i];
        sum += p[3 * i + 1];
        y[i] = sum + p[3 * i + 2];
    })",
                                               R"("global": ["16M"])");
    EXPECT_EQ(std::ranges::count(prediction.findings, "uncoalesced_access", &Finding::kind), 0);
}

TEST(Advice, LeavesAloneAtomicsThatNeverMeet) {
    const char* code = "kernel void k(global int* x) { atomic_xchg(&x[get_global_id(0)], 1); }";
    EXPECT_EQ(std::ranges::count(predict_code(code).findings, "atomic_contention", &Finding::kind), 0);
}

TEST(Advice, SplitsTheConstantCachesTimeBetweenItsReaders) {
    const Prediction prediction =
        predict_code(R"(kernel void k(constant float* a, constant float* b, global float* y) {
        float sum = 0;
        for (int k = 0; k < 64; ++k) {
            sum += a[get_local_id(0) % 32 + k];
            sum += b[get_local_id(0) % 32 + k];
        }
        y[get_global_id(0)] = sum;
    })",
                     R"("global": ["4M"])");
    std::vector<double> shares;
    for (const Finding& finding : prediction.findings) {
        if (finding.kind == "constant_divergence") shares.push_back(finding.share_pct);
    }
    EXPECT_THAT(shares, testing::ElementsAre(testing::DoubleNear(48, 4), testing::DoubleNear(48, 4)));
}

TEST(Findings, PromiseNoCureForOneThreadsOwnChain) {
    const std::string code = R"(kernel void k(global float* y, int n) {
        int i = get_global_id(0); float v = y[i];
        if (i == 0) for (int k = 0; k < n; ++k) v = v * v + 0.5f;
        y[i] = v; })";
    for (const char* sizes : {R"("global": 1, "local": 1)", R"("global": "1M", "local": 256)"}) {
        const Prediction own = predict_code(code, fmt::format(R"({}, "args": {{"n": "1M"}})", sizes));
        EXPECT_GT(own.time_us, 1000);
        for (const Finding& finding : own.findings)
            EXPECT_LT(finding.speedup, finding.kind == "small_launch" ? 1.1 * 108 : 1.1) << finding.kind;
    }
}

TEST(LineCosts, FollowWhatLimitsTheKernel) {
    const auto shares = [](int rounds) {
        const std::string code = R"(kernel void k(global const float* x, global float* y, int n) {
            size_t i = get_global_id(0);
            float v = x[i * 8];
            for (int k = 0; k < n; ++k) v = v * v + 0.5f;
            y[i] = v;
        })";
        const Launch launch =
            launch_of(code, fmt::format(R"("global": ["16M"], "args": {{"n": {}}})", rounds));
        const auto prediction =
            std::get<Prediction>(predict_isolated({launch}, {.extras = {.lines = true}}).front());
        EXPECT_EQ(prediction.sources.at(0).text, code);
        std::array<double, 7> by_line{};
        for (const LineCost& cost : prediction.lines) {
            by_line.at(cost.line) = cost.share_pct;
            by_line[0] += cost.share_pct;
            if (rounds == 1 && cost.line == 3) {
                EXPECT_GT(cost.stalls_pct.at("long_scoreboard"), 50);
            }
        }
        EXPECT_THAT(by_line[0], testing::AllOf(testing::Gt(95), testing::Lt(100.1)));
        return by_line;
    };
    EXPECT_GT(shares(1)[3], 80);
    EXPECT_GT(shares(10000)[4], 90);
    EXPECT_TRUE(predict_code(saxpy).lines.empty());
}

}  // namespace
}  // namespace perfcast::test
