// Groups that act on plain memory which other groups change.
#include <gmock/gmock.h>

#include "support.hpp"

namespace perfcast::test {
namespace {

constexpr double wave_items = 128 * kibi;

/// Its FLOPs are the work-items that pass `guard`.
Prediction guarded(const std::string& guard, const char* global) {
    return predict_code(
        fmt::format(R"(kernel void k(global int* marks, global const int* keys, global float* y) {{
            int i = get_global_id(0); {} y[i] *= 3; }})",
                    guard),
        fmt::format(R"("global": [{}], "local": 256,
                       "args": {{"marks": {{"fill": 0}}, "keys": {{"fill": "iota"}}}})",
                    global));
}

bool is_estimated(const Prediction& prediction) {
    return find_kind(prediction.diagnostics, Diagnostic::Kind::extrapolated) != nullptr;
}

TEST(Races, OnlyTheFirstWaveMissesAFlag) {
    for (const char* guard : {"if (*marks) return; if (i == 100) *marks = 1;",
                              "marks += get_group_id(1); if (*marks) return; if (i == 100) *marks = 1;",
                              "int key = keys[i] % 256; if (marks[key]) return; marks[key] = 1;"}) {
        EXPECT_EQ(guarded(guard, "65536").work.fp32_flops, 64 * kibi) << guard;
        const Prediction large = guarded(guard, "4194304");
        EXPECT_TRUE(is_within(0.02, large.work.fp32_flops, wave_items)) << guard;
        EXPECT_TRUE(is_estimated(large)) << guard;
    }
}

TEST(Races, ASampleHasTheGroupThatSetsAFlag) {
    const Prediction own = guarded("if (*marks) return; if (i == 30000000) *marks = 1;", "1073741824");
    EXPECT_TRUE(is_within(0.02, own.work.fp32_flops, 3e7));
}

TEST(Races, AFlagThatNothingSetsLeavesTheCountsExact) {
    const Prediction own = guarded("if (*marks) return; if (i < 0) *marks = 1;", "1048576");
    EXPECT_EQ(own.work.fp32_flops, mebi);
    EXPECT_FALSE(is_estimated(own));
}

TEST(Races, GroupsSearchSideBySideUntilOneSetsAVolatileFlag) {
    const Prediction own = predict_code(
        R"(kernel void k(volatile global int* found, global float* y, int key) {
            for (int i = get_global_id(0); i < 1 << 30; i += get_global_size(0)) {
                if (*found) return;
                y[i] *= 3;
                if (i == key) *found = 1; } })",
        R"("global": 16384, "local": 256, "args": {"found": {"fill": 0}, "key": 180000})");
    EXPECT_THAT(own.work.fp32_flops, testing::AllOf(testing::Gt(90000), testing::Lt(360000)));
}

// Alone, a thread would take 8,192 steps on average.
TEST(Races, LinksThatOthersHaveShortenedAreShort) {
    const Prediction own = predict_code(
        R"(kernel void k(global int* parent, global float* y) {
            int i = get_global_id(0), root = i; float v = 1;
            while (parent[root] >= 0) { root = parent[root]; v *= 3; }
            if (i > 0) parent[i] = root;
            y[i] = v; })",
        R"("global": 16384, "local": 64, "args": {"parent": {"fill": "iota", "min": -1}})");
    EXPECT_THAT(own.work.fp32_flops / 16384, testing::AllOf(testing::Gt(1), testing::Lt(64)));
}

TEST(Races, AWalkAlongLinksThatStayIsOnlyCutShort) {
    const Launch launch = launch_of(
        R"(kernel void k(global int* next, int n) {
            int steps = 0;
            for (int at = get_global_id(0); at < n; at = next[at]) ++steps;
            next[n + get_global_id(0)] = steps; })",
        R"("global": 512, "local": 256, "args": {"n": "64M", "next": {"count": "65M", "fill": "iota", "min": 1}})");
    EXPECT_NE(find_kind(predict(launch, {.step_budget = 20'000}, analytic_model).diagnostics,
                        Diagnostic::Kind::cut_short),
              nullptr);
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
