// A program's total has every launch at about its own time, or says what it leaves out.
#include <gmock/gmock.h>

#include "capture/program_fixture.hpp"

namespace perfcast::test {
namespace {

constexpr const char* more_kernels = R"(
__device__ void spin(float* x, int rounds) {
    float value = x[threadIdx.x];
    for (int i = 0; i < rounds; ++i) value = value * value + 0.5f;
    x[threadIdx.x] = value;
}
__global__ void counted(float* x, int rounds) { spin(x, rounds); }
__global__ void ranged(float* x, int begin, int end) { for (int i = begin; i < end; ++i) spin(x, 1); }
__global__ void periodic(float* x, int step) { spin(x, step % 1000 == 777 ? 1000000 : 1); }
__global__ void listed(float* x, const int* rounds) { spin(x, *rounds); }
__global__ void between(float* x, const int* ends) { for (int i = ends[threadIdx.x]; i < ends[threadIdx.x + 32]; ++i) spin(x, 1); }
__global__ void indirect(float* x, int** rounds) { spin(x, **rounds); }
__global__ void heavy(float* x) { x += blockIdx.x * 256; spin(x, 200000); }
__global__ void until(float* x, double end) { for (double t = 1; t < end; t += 1 + 1 / t) x[threadIdx.x] += t; }
__global__ void unknown(float* x) { asm volatile("st.bulk.weak [%0], 64, 0;" ::"l"(x) : "memory"); }
)";

class Total : public Program {
protected:
    [[nodiscard]] Reply run_with(const std::string& body, const std::string& options = "--json") const {
        write("app.cu", fmt::format("{}{}int main() {{\nfloat* x = on_gpu<float>(1 << 28);\n{}\n}}", kernels,
                                    more_kernels, body));
        return run("app.cu " + options + " --");
    }
};

struct Series {
    const char* name;
    int count;
    const char* launch;  ///< the kth
    int longest;         ///< one of those that take most of the time,
    int like_it;         ///< and how many there are
};

class TotalOf : public Total, public testing::WithParamInterface<Series> {};

TEST_P(TotalOf, HasItsLongestLaunches) {
    const Series& series = GetParam();
    const auto loop = [&](int from, int to) {
        return launches_of(
            run_with(fmt::format("int* rounds = on_gpu<int>(1); for (int k = {}; k < {}; ++k) {{ {}; }}",
                                 from, to, series.launch)));
    };
    const double longest = loop(series.longest, series.longest + 1).at(0)["time_us"];
    const std::vector<Json> lines = loop(0, series.count);
    double launches = 0;
    double long_launches = 0;
    for (const Json& line : lines) {
        launches += line["launches"].get<double>();
        if (is_within(0.03, line["time_us"], longest)) long_launches += line["launches"].get<double>();
        EXPECT_FALSE(line.contains("program_total_omits"));
    }
    EXPECT_EQ(launches, series.count);
    EXPECT_EQ(long_launches, series.like_it);
    EXPECT_GE(lines.at(0)["program_total_us"], 0.97 * longest * series.like_it);
    EXPECT_LT(lines.size(), 200);
}

// The long series are more than can be estimated one by one.
INSTANTIATE_TEST_SUITE_P(
    Launches, TotalOf,
    testing::Values(
        Series{"doubling_sizes", 28, "scale<<<((1 << k) + 255) / 256, 256>>>(x, 2, 1 << k)", 27, 1},
        Series{"rare_sizes", 1000,
               "int n = k % 100 == 77 ? 1 << 28 : 1000 + k; scale<<<(n + 255) / 256, 256>>>(x, 2, n)", 77,
               10},
        Series{"late_count", 1000, "counted<<<1, 32>>>(x, k == 751 ? 1000000 : 10 + k % 50)", 751, 1},
        Series{"difference", 100000, "ranged<<<1, 32>>>(x, 1000000 + k, 1000001 + k + (k == 90001) * 10000)",
               90001, 1},
        Series{"remainder", 100000, "periodic<<<1, 32>>>(x, k)", 777, 100},
        Series{
            "data", 50000,
            "int n = k == 45001 ? 1000000 : k % 40000 / 1000; cudaMemcpy(rounds, &n, 4, cudaMemcpyDefault);"
            "listed<<<1, 32>>>(x, rounds)",
            45001, 1},
        Series{"difference_in_data", 6000,
               "static int* ends = on_gpu<int>(64); int host[64];"
               "for (int i = 0; i < 64; ++i) host[i] = 1000000000 + k + i / 32 * (k == 5900 ? 1000000 : 4);"
               "cudaMemcpy(ends, host, sizeof host, cudaMemcpyDefault); between<<<1, 32>>>(x, ends)",
               5900, 1}),
    row_name);

TEST_F(Total, OfGrowingLaunchesIsNearTheirSum) {
    const auto total = [&](const char* loop) {
        const Reply reply = run_with(fmt::format("for ({}) counted<<<1, 32>>>(x, 100 * k);", loop));
        return launches_of(reply).at(0)["program_total_us"].get<double>();
    };
    // The time is linear in the count.
    EXPECT_TRUE(is_within(0.03, total("int k = 1; k < 2000; ++k"), 1999 * total("int k : {1000}")));
}

struct Gap {
    const char* name;
    const char* ending;
    const char* options;
    const char* words;
};

class TotalWith : public Total, public testing::WithParamInterface<Gap> {};

TEST_P(TotalWith, IsALowerBoundThatPassesNoThreshold) {
    const Gap& gap = GetParam();
    const std::string body = fmt::format("counted<<<1, 32>>>(x, 10); {};", gap.ending);
    const Json line = launches_of(run_with(body, fmt::format("{} --json", gap.options))).at(0);
    EXPECT_GT(line["time_us"], 0);
    EXPECT_TRUE(mentions(to_line(line["program_total_omits"]), {gap.words}));
    const Reply reply = run_with(body, fmt::format("{} --fail-above 1000s", gap.options));
    EXPECT_EQ(reply.status, 1);
    EXPECT_TRUE(mentions(reply.out, {": at least ", "the total leaves out"}));
    EXPECT_TRUE(mentions(reply.err, {"--fail-above", gap.words}));
}

INSTANTIATE_TEST_SUITE_P(
    Gaps, TotalWith,
    testing::Values(
        Gap{"a_refused_kernel", "for (int k = 1; k <= 40; ++k) unknown<<<k, 1>>>(x)", "",
            "40 launches of 'unknown' that could not be predicted"},
        Gap{"a_loop_cut_short", "until<<<1, 32>>>(x, 1e12)", "", "'until' whose count was cut short"},
        Gap{"a_failed_launch", "counted<<<1, 2048>>>(x, 1)", "", "that the GPU would refuse"},
        Gap{"an_early_exit", "exit(3)", "", "after the program stopped"},
        Gap{"a_skipped_library", "int cublasSgemm() asm(\"cublasSgemm\"); cublasSgemm()", "",
            "GPU libraries"},
        Gap{"a_loop_that_ends_on_wrong_results",
            "float h; do { heavy<<<1 << 14, 256>>>(x); cudaMemcpy(&h, x, 4, cudaMemcpyDefault); } while (h < "
            "0)",
            "", "ended on results that were not computed"},
        Gap{"bounds_that_were_not_computed",
            "heavy<<<1 << 14, 256>>>(x); listed<<<1, 32>>>(x, (int*)x + (1 << 27))", "",
            "'listed' that hangs on results"},
        Gap{"first_launches", "", "--first-launches", "after each kernel's first"}),
    row_name);

TEST_F(Total, HasTheLinkForPinnedMemory) {
    const std::vector<Json> lines =
        launches_of(run_with("float *pinned, *own = on_gpu<float>(1 << 22); cudaMallocHost(&pinned, 1 << 24);"
                             "for (float* each : {own, pinned}) scale<<<1 << 14, 256>>>(each, 2, 1 << 22);"));
    const auto [least, most] =
        std::minmax({lines.at(0)["time_us"].get<double>(), lines.at(1)["time_us"].get<double>()});
    EXPECT_TRUE(is_within(0.05, most, 16 * mebi / 25e3));
    EXPECT_LT(least, most / 10);
    EXPECT_FALSE(lines.at(0).contains("program_total_omits"));
}

TEST_F(Total, ThatIsWholePassesAThreshold) {
    const Reply reply = run_with("counted<<<1, 32>>>(x, 10); counted<<<0, 32>>>(x, 10);", "--fail-above 1ms");
    EXPECT_EQ(reply.status, 0) << reply.err;
    EXPECT_THAT(reply.out, testing::Not(testing::HasSubstr("leaves out")));
}

TEST_F(Total, OfACountedLoopIsWholeWhateverItReads) {
    const Reply reply = run_with(
        "float h; for (int k = 0; k < 30; ++k) { heavy<<<1 << 14, 256>>>(x); cudaMemcpy(&h, x, 4, "
        "cudaMemcpyDefault); }",
        "--fail-above 10s");
    EXPECT_EQ(reply.status, 0) << reply.err;
}

TEST_F(Total, HeedsRightDataBesideWrong) {
    const std::vector<Json> lines = launches_of(run_with(R"(
        float* y = on_gpu<float>(1 << 22); int* n = on_gpu<int>(1); int** p = on_gpu<int*>(1);
        cudaMemcpy(p, &n, 8, cudaMemcpyDefault);
        heavy<<<1 << 14, 256>>>(y);
        for (int rounds : {1, 1000000}) { cudaMemcpy(n, &rounds, 4, cudaMemcpyDefault); indirect<<<1, 32>>>(y, p); })"));
    ASSERT_EQ(lines.size(), 3U);
    EXPECT_EQ(lines[2]["work"]["fp32_flops"], 2 * 32 * 1000000);
}

TEST_F(Total, HasEachReplayOfAPerThreadDefaultStream) {
    const std::string body = R"(
        cudaGraph_t graph;
        cudaGraphExec_t runnable;
        cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal);
        counted<<<1, 32>>>(x, 10);
        cudaStreamEndCapture(cudaStreamPerThread, &graph);
        cudaGraphInstantiate(&runnable, graph, 0);
        for (int i = 0; i < 7; ++i) cudaGraphLaunch(runnable, 0);)";
    EXPECT_EQ(launches_of(run_with(body, "--json --default-stream per-thread")).at(0)["launches"], 7);
    EXPECT_TRUE(mentions(run_with(body).err, {"cudaErrorStreamCaptureImplicit"}));
}

}  // namespace
}  // namespace perfcast::test
