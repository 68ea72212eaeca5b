// How often each machine instruction runs. The answers follow from the source, however a compiler arranges
// it.
#include <fmt/format.h>

#include "emulate/code/linear_program.hpp"
#include "machine/flow_graph.hpp"
#include "predict/predictor.hpp"
#include "support.hpp"

namespace perfcast::test {
namespace {

struct Route {
    const char* name;
    const char* language;
    const char* device;
    const char* compiler;
    // The starts of opcodes.
    const char* load;
    const char* store;
    const char* reciprocal;
};

class MachineCounts : public testing::TestWithParam<Route> {
protected:
    /// `body` has its thread's index in `i`, buffers `x` and `y` that may overlap, and a number `n`.
    static Prediction listed(std::string_view body, int n) {
        const bool is_opencl = GetParam().language == std::string_view("opencl");
        const std::string code = fmt::format(
            "{} {{ {} }}",
            is_opencl ? "kernel void k(global float* x, global float* y, int n)"
                      : "__global__ void k(float* x, float* y, int n)",
            fmt::format("int i = {}; {}",
                        is_opencl ? "get_global_id(0)" : "blockIdx.x * blockDim.x + threadIdx.x", body));
        Prediction prediction =
            Predictor({}, {.lines = true, .code = true}, analytic_model)
                .predict(launch_of(code, fmt::format(R"("language": "{}", "device": "{}", "global": 4096,
                                        "local": 256, "args": {{"n": {}}})",
                                                     GetParam().language, GetParam().device, n)));
        EXPECT_TRUE(mentions(prediction.compiler, {GetParam().compiler}));
        return prediction;
    }

    /// For the mean warp.
    static double issued(const Prediction& prediction, std::string_view opcode) {
        double warps = 0;
        for (const CodeLine& line : prediction.code)
            warps += line.text.find(opcode) != std::string::npos ? line.warps : 0;
        return warps / prediction.code.front().warps;
    }
};

TEST_P(MachineCounts, UnrolledCopiesShareALoopsIterations) {
    for (const int n : {1, 3, 16, 23, 1000, 100'000'007}) {
        const Prediction sum =
            listed("float s = 0; for (int j = 0; j < n; ++j) s += x[i + 4096L * (j & 63)]; y[i] = s;", n);
        EXPECT_TRUE(is_within(1e-6, issued(sum, GetParam().load), n)) << n;
        EXPECT_TRUE(is_within(1e-6, issued(sum, GetParam().store), 1)) << n;
        EXPECT_TRUE(is_within(1e-6, sum.counters.fp32_flops, 4096.0 * n)) << n;
    }
}

TEST_P(MachineCounts, WarpsThatAreAlikeRunEachInstructionAWholeNumberOfTimes) {
    const auto expect_whole = [](const Prediction& prediction, double tolerance) {
        for (const CodeLine& line : prediction.code) {
            const double each = line.warps / prediction.code.front().warps;
            EXPECT_NEAR(each, std::round(each), tolerance) << line.text;
        }
    };
    // The first never enters its unrolled copy. The second fills the widest twice, where Clang's guard for it
    // is inferred only roughly.
    expect_whole(listed("float s = 0; for (int j = 0; j < n; ++j) s += x[i + 4096 * j]; y[i] = s;", 3), 1e-6);
    expect_whole(listed("for (int j = 0; j < n; ++j) y[j * (n + 4096) + i] = x[i * n + j];", 34), 0.15);
}

TEST_P(MachineCounts, IntegerStepsThatFuseAreCountedOnce) {
    const Prediction chain =
        listed("int s = x[i]; for (int j = 0; j < 1000; ++j) s = s * s + j; y[i] = s;", 0);
    // A multiplication and two additions at most, and at least one instruction for the three.
    EXPECT_GE(issued(chain, ""), 1000);
    EXPECT_LE(issued(chain, ""), 6000);
}

TEST_P(MachineCounts, NestedLoopsMultiply) {
    const Prediction nest = listed(
        "for (int a = 0; a < n; ++a) { float s = 0; for (int b = 0; b <= a; ++b) s += x[i + 4096 * b]; y[i + "
        "4096 * a] = s; }",
        40);
    EXPECT_TRUE(is_within(0.02, issued(nest, GetParam().load), 40 * 41 / 2.0))
        << "a predicate may stand for a branch";
    EXPECT_TRUE(is_within(1e-6, issued(nest, GetParam().store), 40));
}

TEST_P(MachineCounts, ALoopOfIntegersIsCountedToo) {
    const char* hash =
        "unsigned h = i; for (int j = 0; j < n; ++j) h = (h ^ (h >> 7)) * 2654435761u; y[i] = h;";
    const double more =
        listed(hash, 2000).counters.thread_instructions - listed(hash, 1000).counters.thread_instructions;
    // A shift, an exclusive or and a product, and at most three more for the loop.
    EXPECT_GE(more / 4096 / 1000, 3);
    EXPECT_LE(more / 4096 / 1000, 6.01);
}

TEST_P(MachineCounts, ALoopOfPackedArithmeticIsCountedToo) {
    const Prediction pairs = listed(
        "float a = x[i], b = x[i + 1], c = 2, d = 3; for (int j = 0; j < n; ++j) { a = a * a + c; b = b * b "
        "+ d; } "
        "y[2 * i] = a; y[2 * i + 1] = b;",
        1000);
    EXPECT_TRUE(is_within(1e-3, pairs.counters.fp32_flops, 4096 * 4000));
}

TEST_P(MachineCounts, AStoreByFewLanesLeavesTheLoopsCountAlone) {
    for (const int n : {40, 300}) {
        const Prediction guarded = listed(
            "float s = 0; for (int j = 0; j < n; ++j) { s += x[i + j]; if (i % 32 == 0) y[i + j] = s; } y[i] "
            "= s;",
            n);
        EXPECT_TRUE(is_within(0.01, issued(guarded, GetParam().load), n));
    }
}

TEST_P(MachineCounts, ABranchRunsAsOftenAsItIsTaken) {
    const Prediction quarter = listed(
        "if (i < n) { float s = 0; for (int j = 0; j < n; ++j) s += x[i + 4096 * j]; y[i] = s; }", 1024);
    EXPECT_TRUE(is_within(1e-6, issued(quarter, GetParam().load), 1024 / 4.0));
    EXPECT_TRUE(is_within(1e-6, issued(quarter, GetParam().store), 0.25));
}

TEST_P(MachineCounts, ARoutineTakesItsUsualPath) {
    const Prediction quotient = listed("y[i] = (double)x[i] / n;", 3);
    EXPECT_EQ(issued(quotient, GetParam().reciprocal), 1);
    // The reduction of a large angle alone has over a hundred instructions.
    const Prediction sine = listed("y[i] = sin(x[i]);", 1);
    EXPECT_LT(sine.counters.thread_instructions / 4096, 90);
    EXPECT_GT(sine.counters.fp32_flops / 4096, 10);
}

TEST_P(MachineCounts, ALoopOfNothingButARoutineRunsItEachTime) {
    for (const auto& [type, step] : {std::pair("float", "sin(v)"),
                                     {"double", "sin(v)"},
                                     {"double", "exp(-v)"},
                                     {"float", "sqrt(v)"},
                                     {"float", "n / v"},
                                     {"float", "tanh(v)"},
                                     {"float", "pow(v, 1.1f)"},
                                     {"unsigned long", "(v * v + 7) % (n + i)"},
                                     {"long", "v + ((v + 100000000007) % (n + i) == 0)"}}) {
        const auto instructions = [&](const char* repeat) {
            return listed(fmt::format("{} v = x[i] + 1; {} v = {}; y[i] = v;", type, repeat, step), 100)
                .counters.warp_instructions;
        };
        // One step without a loop has its constants to load too, and a loop has its counter. A 64-bit
        // division has two paths, and what is moved out of the loop decides which of them seems the usual
        // one.
        const double once = instructions("") - instructions("if (0)");
        const double each = instructions("for (int j = 0; j < n; ++j)") / 100;
        EXPECT_GT(each, 0.4 * once) << type << ' ' << step;
        EXPECT_LT(each, 2.5 * once) << type << ' ' << step;
    }
}

TEST_P(MachineCounts, AnUnrolledLoopOfIntegersIsNotRunForEachIteration) {
    const Prediction hash =
        listed("int s = i; for (int j = 0; j < 100000; ++j) s = (s + n) % 1357 * (n + 2); y[i] = s;", 5);
    // A remainder by a constant takes four or five instructions.
    EXPECT_GT(issued(hash, ""), 4 * 100000);
    EXPECT_LT(issued(hash, ""), 14 * 100000);
}

TEST_P(MachineCounts, ALoopOfWideShiftsIsNotRunForEachIteration) {
    const Prediction random = listed(
        "unsigned long s = i + 1; for (int j = 0; j < 100000; ++j) { s ^= s << 13; s ^= s >> 7; s ^= s << "
        "17; } y[i] = s;",
        1);
    // Each of the six operations takes one or two instructions.
    EXPECT_GT(issued(random, ""), 6 * 100000);
    EXPECT_LT(issued(random, ""), 20 * 100000);
}

TEST_P(MachineCounts, PackedArithmeticLeavesALoopItsIterations) {
    const Prediction orbit = listed(R"(float a = 0, b = 0, c = x[i], d = x[i + 1];
        for (int j = 0; j < n && a * a + b * b < 4e30f; ++j) { float t = a * a - b * b + c * 1e-9f; b = 2 * a * b + d * 1e-9f; a = t; }
        y[i] = a;)",
                                    200);
    EXPECT_TRUE(is_within(0.35, orbit.counters.fp32_flops, orbit.work.fp32_flops));
    EXPECT_FALSE(mentions(joined(orbit.warnings), {"rough"}));
}

TEST(OpenMpCode, HasTheLoopThatClangMakes) {
    const Prediction swap =
        Predictor({}, {.lines = true, .code = true}, analytic_model)
            .predict(launch_of(R"(void swap(double (*a)[256], double (*b)[256]) {
            #pragma omp target teams distribute parallel for collapse(2)
            for (int i = 0; i < 4096; ++i)
                for (int j = 0; j < 256; ++j) { double kept = a[i][j]; a[i][j] = b[i][j]; b[i][j] = kept; }
        })",
                               R"("language": "openmp", "device": "a100", "grid": 1024, "block": 128)"));
    // As in Clang's code, a chunk has one barrier, and its counter is never negative.
    const auto count = [&](std::string_view words) {
        return std::ranges::count_if(
            swap.code, [&](const CodeLine& line) { return mentions(line.text, {std::string(words)}); });
    };
    EXPECT_EQ(count("BAR.SYNC"), 1);
    EXPECT_EQ(count("SHF.R.S32"), 0);
}

INSTANTIATE_TEST_SUITE_P(
    Compilers, MachineCounts,
    testing::Values(Route{"cuda_ampere", "cuda", "a100", "NVRTC", "LDG", "STG", "MUFU.RCP"},
                    Route{"cuda_pascal", "cuda", "p100", "NVRTC", "LDG", "STG", "MUFU.RCP"},
                    Route{"opencl_hopper", "opencl", "h100", "ptxas", "LDG", "STG", "MUFU.RCP"},
                    Route{"hip_cdna", "hip", "mi250x", "LLVM", "global_load", "global_store", "v_rcp"}),
    row_name);

TEST(FlowGraph, FindsLoopsWithinLoopsAndSubroutines) {
    using machine::Flow;
    machine::MachineKernel kernel{
        .instructions = {
            {.address = 0},
            {.address = 1},
            {.address = 2, .flow = Flow::call, .targets = {6}},
            {.address = 3, .is_conditional = true, .flow = Flow::branch, .targets = {2}},
            {.address = 4, .is_conditional = true, .flow = Flow::branch, .targets = {1}},
            {.address = 5, .flow = Flow::exit},
            {.address = 6, .flow = Flow::ret},
            {.address = 7, .flow = Flow::exit},
        }};
    const machine::FlowGraph graph = machine::find_flow(kernel);
    std::vector<std::size_t> loops;
    loops.reserve(graph.blocks.size());
    for (const machine::BasicBlock& block : graph.blocks) loops.push_back(block.loop);
    constexpr std::size_t none = machine::nowhere;
    EXPECT_THAT(loops, testing::ElementsAre(none, 1, 2, 2, 1, none, none, none));
    EXPECT_EQ(graph.blocks[2].outer, 1);
    EXPECT_THAT(graph.order, testing::UnorderedElementsAre(0, 1, 2, 3, 4, 5, 6));
}

TEST(LinearProgram, MeetsWhatItMustAndSidesWithTheHeavierWish) {
    emulate::LinearProgram problem;
    const std::size_t small = problem.add_variable(1);
    const std::size_t large = problem.add_variable(1e12);
    problem.require({{small, 2}}, 1);
    problem.prefer({{large, 1}}, 3e11, 2e-12, 2e-12);
    problem.prefer({{large, 1}}, 9e11, 1e-12, 1e-12);
    const std::vector<double> values = problem.solve().value_or(std::vector<double>(2));
    EXPECT_DOUBLE_EQ(values[small], 0.5);
    EXPECT_TRUE(is_within(1e-9, values[large], 3e11));
    problem.require({{small, 1}}, -1);
    EXPECT_FALSE(problem.solve());
}

}  // namespace
}  // namespace perfcast::test
