// Every kernel of a file or a folder, and what is said of files that hold none.
#include "capture/program_fixture.hpp"

namespace perfcast::test {
namespace {

using Survey = Program;

constexpr const char* three_kernels = R"(
kernel void fill(global int* v, int n) { if (get_global_id(0) < n) v[get_global_id(0)] = 1; }
kernel void spin(global int* v) { while (true) v[0] = 1; }
kernel void negate(global int* v) { v[get_global_id(0)] *= -1; })";

TEST_F(Survey, OneThatFailsHidesNoOther) {
    write("k.cl", three_kernels);
    const Reply reply = run("k.cl --json -a n=4096");
    const std::vector<Json> lines = reply.json();
    EXPECT_EQ(reply.status, 1);
    ASSERT_EQ(lines.size(), 3U);
    EXPECT_EQ(lines[0]["global"], Json({4096}));
    EXPECT_EQ(lines[1]["kernel"], "spin");
    EXPECT_EQ(lines[1]["error"]["code"], "endless_loop");
    EXPECT_EQ(lines[2]["kernel"], "negate");
    EXPECT_TRUE(mentions(run("k.cl").out, {"2 kernels on NVIDIA A100", "1 refused", "n=16777216", "negate"}));
    EXPECT_TRUE(mentions(run("k.cl -a m=4096").err, {"no kernel in 'k.cl' has a parameter 'm'"}));
}

TEST_F(Survey, AFolderGivesItsFilesInOrder) {
    write("src/b.cl", saxpy);
    write("src/a/broken.cl", "kernel void k(global T* v) {}");
    write("src/a/helpers.cl", "int twice(int x) { return 2 * x; }");
    write("src/c.cu", "__global__ void zero(int* v) { v[threadIdx.x] = 0; }");
    write("src/.old/b.cl", saxpy);
    const std::vector<Json> lines = run("src --json").json();
    ASSERT_EQ(lines.size(), 3U);
    EXPECT_EQ(lines[0]["source"], "src/a/broken.cl");
    EXPECT_EQ(lines[1]["kernel"], "saxpy");
    EXPECT_EQ(lines[2]["kernel"], "zero");
    EXPECT_EQ(run("src --json -k saxpy -d a100,mi210").json().size(), 3U);
}

TEST_F(Survey, KernelsThatAMacroHidesAreNotPassedOver) {
    write("src/odd.cl/a.cl", saxpy);
    write("src/hidden.cl", "#ifdef WANTED\nkernel void k() {}\n#endif");
    const std::vector<Json> lines = run("src --json").json();
    ASSERT_EQ(lines.size(), 2U);
    EXPECT_TRUE(mentions(lines[0]["error"]["message"].get<std::string>(), {"-D WANTED"}));
    write("k.cl", "kernel void one() {}\n#ifdef __AMDGCN__\nkernel void two() {}\n#endif");
    EXPECT_EQ(run("k.cl --json -d a100,mi210").json().size(), 3U);
}

TEST_F(Survey, ItsPageAndItsThresholdCoverEach) {
    write("<b>.cl", std::string(saxpy) + "\nkernel void none() {}");
    const Reply reply = run("'<b>.cl' --html page.html --fail-above 20us");
    EXPECT_TRUE(mentions(reply.err, {"saxpy on a100"}));
    EXPECT_TRUE(
        mentions(read_bytes(path() / "page.html"), {"saxpy on a100", "none on a100, in &lt;b&gt;.cl"}));
}

TEST_F(Survey, AHostsFileGetsTheCommandThatCapturesIt) {
    write("my host.c",
          "#include <CL/cl.h>\nconst char* k = \"kernel void k() {}\";\nint main() { clGetPlatformIDs(0, 0, "
          "0); }");
    write("host.py", "import pyopencl");
    for (const char* end : {"", " --"})
        EXPECT_TRUE(mentions(run(std::string("'my host.c'") + end).err,
                             {"cc 'my host.c' -o program -lOpenCL && perfpredict -- ./program"}));
    write("my app", "\177ELF");
    EXPECT_TRUE(mentions(run("'./my app'").err, {"is binary", "perfpredict -- './my app'"}));
    EXPECT_TRUE(mentions(run("host.py").err, {"perfpredict -- python host.py"}));
}

}  // namespace
}  // namespace perfcast::test
