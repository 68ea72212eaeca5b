// Executables that use OpenCL, run against our driver.
#include <gmock/gmock.h>

#include "capture/program_fixture.hpp"

namespace perfcast::test {
namespace {

class Executable : public Program {
protected:
    /// Builds ./app from a file of tests/programs/opencl, or from one in the folder.
    void build(const std::filesystem::path& file) const {
        const std::filesystem::path loader = PERFCAST_OPENCL_LOADER;
        write("build.sh", fmt::format("{} -std=gnu11 -w {} -o app -I {} -I {} {} -Wl,-rpath,{} -pthread",
                                      shell_word(PERFCAST_C_COMPILER), shell_word(file),
                                      shell_word(PERFCAST_OPENCL_HEADERS),
                                      shell_word(in_checkout("tests/programs/opencl")), shell_word(loader),
                                      shell_word(loader.parent_path())));
        const Reply reply = run_script("build.sh");
        ASSERT_EQ(reply.status, 0) << reply.err;
    }

    void build_sample(const std::string& name) const {
        build(in_checkout("tests/programs/opencl") / (name + ".c"));
    }

    /// `body` has the kernel `scale`, and `values` as its argument.
    void build_main(const std::string& body) const {
        write("app.c", R"(#include <time.h>
            #include <unistd.h>
            #include "host.h"
            int main(int count, char** words) {
                start();
                cl_kernel scale = kernel_of("kernel void scale(global int* v) { v[get_global_id(0)] *= BY; }", "scale", "-DBY=3");
                cl_mem values = counting(1 << 20);
                ARG(scale, 0, values);)" +
                           body + "}");
        build("app.c");
    }
};

class SelfChecking : public Executable, public testing::WithParamInterface<const char*> {};

TEST_P(SelfChecking, PassesOnPoclAndOnOurDriver) {
    build_sample(GetParam());
    use_pocl();
    write("plain.sh", "./app && rm -f cache.bin");
    const Reply plain = run_script("plain.sh");
    ASSERT_EQ(plain.status, 0) << plain.out << plain.err;
    for (const char* device : {"h100", "mi210"}) {
        const Reply reply = run(fmt::format("--json -d {} -- ./app", device));
        EXPECT_EQ(reply.status, 0) << reply.out << reply.err;
        for (const Json& line : reply.json()) EXPECT_FALSE(line.contains("uncertain")) << line;
    }
}

INSTANTIATE_TEST_SUITE_P(, SelfChecking,
                         testing::Values("buffers", "images", "queues", "building", "linking",
                                         "shared_memory"),
                         [](const auto& each) { return each.param; });

TEST_F(Executable, ItsLaunchesAreGroupedWithTheirOptions) {
    build_main("for (int i = 0; i < 3; ++i) run(scale, atoi(words[1]), 128);");
    const Json line = run("--json -- ./app 65536").json().at(0);
    EXPECT_EQ(line["kernel"], "scale");
    EXPECT_EQ(line["launches"], 3);
    EXPECT_EQ(line["global"], Json({65536}));
    EXPECT_EQ(line["build_options"], "-DBY=3");
    EXPECT_EQ(line["work"]["global_bytes_stored"], 4 * 65536);
    EXPECT_TRUE(mentions(run("-- ./app 65536").out, {"3 launches on NVIDIA A100", "scale"}));
}

TEST_F(Executable, ItSeesTheChosenGpu) {
    build_main(R"(
        char name[256], extensions[4096];
        cl_uint units;
        size_t most;
        OK(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL));
        OK(clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS, sizeof extensions, extensions, NULL));
        OK(clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, NULL));
        OK(clGetKernelWorkGroupInfo(scale, device, CL_KERNEL_WORK_GROUP_SIZE, sizeof most, &most, NULL));
        printf("%s: %u units, %zu items, %s\n", name, units, most, strstr(extensions, "cl_khr_fp16") ? "half" : "no half");
        run(scale, units * most, most);)");
    const Reply reply = run("--json -d h100,mi300x -- ./app");
    EXPECT_TRUE(mentions(reply.err, {"NVIDIA H100 SXM5 80 GB: 132 units, 1024 items, no half"}));
    EXPECT_EQ(reply.json().at(1)["global"], Json({304 * 256}));
    EXPECT_TRUE(mentions(run("-d mi300x -- ./app").err, {"gfx942: 304 units, 256 items, half"}));
}

TEST_F(Executable, EventsGiveThePredictedTime) {
    build_main(R"(
        const size_t global = 1 << 20, local = 32;
        cl_event event;
        cl_ulong first, last;
        OK(clEnqueueNDRangeKernel(queue, scale, 1, NULL, &global, &local, 0, NULL, &event));
        OK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof first, &first, NULL));
        OK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof last, &last, NULL));
        printf("%lu\n", last - first);)");
    const Reply reply = run("--json -- ./app");
    EXPECT_NEAR(std::stod(reply.err), 1e3 * reply.json().at(0)["time_us"].get<double>(), 2);
}

TEST_F(Executable, ItsOwnClockShowsAtLeastThePredictedTime) {
    build_main(R"(
        cl_kernel slow = kernel_of("kernel void slow(global float* v) { for (int i = 0; i < 50000000; ++i) v[0] *= v[0]; }", "slow", "");
        ARG(slow, 0, values);
        struct timespec times[3];
        for (int i = 0; i < 3; ++i) {
            run(slow, 1, 1);
            OK(clFinish(queue));
            clock_gettime(CLOCK_MONOTONIC, &times[i]);
        }
        printf("%f\n", 1e6 * (times[2].tv_sec - times[1].tv_sec) + 1e-3 * (times[2].tv_nsec - times[1].tv_nsec));)");
    const Reply reply = run("--json --cache warm -- ./app");
    const double predicted = reply.json().at(0)["time_us"];
    EXPECT_GT(predicted, 50e3);
    EXPECT_GE(std::stod(reply.err), predicted - 1);
}

TEST_F(Executable, AProgramThatPollsSeesThePredictedTime) {
    build_main(R"(
        cl_kernel slow = kernel_of("kernel void slow(global float* v) { float x = v[get_global_id(0)];"
                                   "for (int i = 0; i < 1000000; ++i) x = x * x + 1; v[get_global_id(0)] = x; }", "slow", "");
        ARG(slow, 0, values);
        run(slow, 1 << 20, 256);
        OK(clFinish(queue));
        struct timespec from, to;
        size_t items = 1 << 20, group = 256;
        cl_event event;
        clock_gettime(CLOCK_MONOTONIC, &from);
        OK(clEnqueueNDRangeKernel(queue, slow, 1, NULL, &items, &group, 0, NULL, &event));
        for (cl_int status = CL_QUEUED; status != CL_COMPLETE;)
            OK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
        clock_gettime(CLOCK_MONOTONIC, &to);
        printf("%f\n", 1e6 * (to.tv_sec - from.tv_sec) + 1e-3 * (to.tv_nsec - from.tv_nsec));)");
    const Reply reply = run("--json --cache warm -- ./app");
    EXPECT_GE(std::stod(reply.err), reply.json().at(0)["time_us"].get<double>() - 1);
}

TEST_F(Executable, ItsBinariesServeALaterRun) {
    build_sample("building");
    const Reply first = run("--json -- ./app");
    const Reply second = run("--json -- ./app");
    EXPECT_TRUE(mentions(second.err, {"from the cache"}));
    EXPECT_EQ(second.json().at(0)["time_us"], first.json().at(0)["time_us"]);

    write("cache.bin", "\177ELF of a real driver");
    EXPECT_TRUE(mentions(run("-- ./app").err, {"a binary that another driver made"}));
}

TEST_F(Executable, SavedLaunchesReplayAndAreMeasured) {
    build_sample("buffers");
    const std::vector<Json> captured = run("--json --save-launches app.jsonl -- ./app").json();
    const std::vector<Json> replayed = run("--batch app.jsonl").json();
    ASSERT_EQ(captured.size(), 4U);
    ASSERT_EQ(replayed.size(), 4U);
    for (std::size_t i = 0; i < captured.size(); ++i)
        EXPECT_EQ(replayed[i]["time_us"], captured[i]["time_us"]);
    // The null buffer is not read, the indices are the sub-buffer's own, and the ids start at the offset.
    EXPECT_EQ(replayed[1]["work"]["global_bytes_loaded"], 4096);
    EXPECT_EQ(replayed[2]["buffers"]["from"]["min_bytes"], 4 * 3072);
    EXPECT_EQ(replayed[3]["buffers"]["v"]["min_bytes"], 4 * 768);

    use_pocl();
    write("measure.sh", fmt::format("{0} run app.jsonl -o data --budget 0 >&2 && {0} export data",
                                    shell_word(PERFCAST_PERFGEN)));
    const Reply measured = run_script("measure.sh");
    ASSERT_EQ(measured.json().size(), 4U) << measured.err;
    for (const Json& row : measured.json()) EXPECT_GT(row["time_us"], 0) << row;
    EXPECT_EQ(measured.json().back()["offset"], Json({256}));
}

TEST_F(Executable, ALaunchThatTheGpuRefusesFailsForIt) {
    build_main(R"(
        run(scale, 1024, 256);
        const size_t global = 1000, local = 64;
        CHECK(clEnqueueNDRangeKernel(queue, scale, 1, NULL, &global, &local, 0, NULL, NULL) == CL_INVALID_WORK_GROUP_SIZE);)");
    const Reply reply = run("-- ./app");
    EXPECT_TRUE(mentions(reply.err, {"the local size does not divide"}));
    EXPECT_TRUE(mentions(reply.out, {"at least", "that the GPU would refuse"}));
}

TEST_F(Executable, WhatCameBeforeAFailureIsReported) {
    build_main(R"(
        run(scale, 1024, 256);
        if (words[1][0] == 'c') abort();
        while (words[1][0] == 'm') memset(malloc(1 << 24), 1, 1 << 24), usleep(5000);
        for (;;) pause();)");
    for (const auto& [arguments, cause] :
         {std::pair{"-- ./app crash", "crashed (Aborted)"},
          {"--run-timeout 3 -- sh -c './app wait; true'", "stopped after 3 s"},
          {"--run-memory 1G -- sh -c './app memory; true'", "1 GiB of memory"}}) {
        const Reply reply = run(arguments);
        EXPECT_EQ(reply.status, 1);
        EXPECT_TRUE(mentions(reply.out, {"1 launch on", "at least"}));
        EXPECT_TRUE(mentions(reply.err, {cause}));
    }
}

TEST_F(Executable, AScriptMayRunSeveral) {
    build_main("run(scale, 1024, 256); CHECK(element(values, 2) == 6);");
    const Reply reply = run("--json -- sh -c './app & ./app && wait $!'");
    EXPECT_EQ(reply.status, 0) << reply.err;
    EXPECT_EQ(reply.json().at(0)["launches"], 2);
}

TEST_F(Executable, AKernelThatPrintsStillGivesItsResults) {
    build_main(R"(
        cl_kernel loud = kernel_of("kernel void loud(global int* v) { printf(\"%d\", v[1]); v[1] = 8; }", "loud", "");
        ARG(loud, 0, values);
        run(loud, 1, 1);
        CHECK(element(values, 1) == 8);)");
    EXPECT_THAT(run("-- ./app").err, testing::Not(testing::HasSubstr("not computed")));
}

TEST_F(Executable, ARefusalNamesItsCause) {
    EXPECT_TRUE(mentions(run("-- true").err, {"never called OpenCL"}));
    EXPECT_TRUE(mentions(run("-- ./absent").err, {"cannot run './absent'"}));
    EXPECT_EQ(run("-D N=1 -- ./app").status, 2);
    build_main("");
    EXPECT_TRUE(mentions(run("-- app").err, {"write ./app"}));
    EXPECT_TRUE(mentions(run("-- ./app").err, {"launched no OpenCL kernel"}));
}

}  // namespace
}  // namespace perfcast::test
