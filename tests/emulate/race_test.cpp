// Groups that act on plain memory which other groups change.
#include <gmock/gmock.h>

#include "support.hpp"

namespace perfcast::test {
namespace {

constexpr double wave_items = 128 * kibi;

/// The work-items that pass `guard`, out of `global`.
double items_that_work(const std::string& guard, const char* global) {
    const Prediction own = predict_code(
        fmt::format(R"(kernel void k(global int* marks, global const int* keys, global float* y) {{
            int i = get_global_id(0); {} y[i] *= 3; }})",
                    guard),
        fmt::format(R"("global": "{}", "local": 256,
                       "args": {{"marks": {{"fill": 0}}, "keys": {{"fill": "iota"}}}})",
                    global));
    return own.work.fp32_flops;
}

TEST(Races, OnlyTheFirstWaveMissesAFlag) {
    for (const char* guard : {"if (*marks) return; if (i == 100) *marks = 1;",
                              "int key = keys[i] % 256; if (marks[key]) return; marks[key] = 1;"}) {
        EXPECT_EQ(items_that_work(guard, "64K"), 64 * kibi) << guard;
        EXPECT_TRUE(is_within(0.02, items_that_work(guard, "4M"), wave_items)) << guard;
    }
}

TEST(Races, AFlagThatNothingSetsLeavesTheCountsExact) {
    EXPECT_EQ(items_that_work("if (*marks) return; if (i < 0) *marks = 1;", "1M"), mebi);
}

TEST(Races, LinksThatOthersShortenAreRefusedWhereOneGroupCannotFollowThem) {
    const Launch launch = launch_of(
        R"(kernel void k(global int* next, int n) {
            int i = get_global_id(0);
            while (next[i] < n && next[next[i]] < n) next[i] = next[next[i]]; })",
        R"("global": "16M", "local": 256, "args": {"n": "16M", "next": {"count": "16M", "fill": "iota", "min": 256}})");
    EXPECT_TRUE(refuses([&] { predict(launch, {.step_budget = 20'000}, analytic_model); },
                        ErrorCode::unsupported, {":3", "shorten"}));
}

}  // namespace
}  // namespace perfcast::test
