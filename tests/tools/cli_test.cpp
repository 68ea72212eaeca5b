// perfpredict as a process: exit codes, streams, batches, the known answers, and surviving Clang.
#include <gmock/gmock.h>

#include "support.hpp"

namespace perfcast::test {
namespace {

/// Each test runs in a folder of its own that holds saxpy.cl.
class Cli : public testing::Test {
protected:
    void SetUp() override { write("saxpy.cl", saxpy); }

    void write(const std::filesystem::path& name, std::string_view bytes) const {
        folder_.write(name, bytes);
    }

    /// `arguments` are shell text, and may redirect stdin.
    [[nodiscard]] Reply run(const std::string& arguments) const {
        return folder_.run(shell_word(PERFCAST_PERFPREDICT) + " " + arguments);
    }

    /// The answer to `code`, from a batch in which one worker must go on to answer the next line.
    [[nodiscard]] Json answer_amid_good_lines(const std::string& code, const std::string& options) const {
        write("bad.cl", code);
        write("batch.jsonl",
              joined({R"({"source": "saxpy.cl"})", R"({"source": "bad.cl"})", R"({"source": "saxpy.cl"})"}));
        const Reply reply = run("--batch batch.jsonl --jobs 1 " + options);
        const std::vector<Json> lines = reply.json();
        EXPECT_EQ(reply.status, 1);
        EXPECT_EQ(lines.size(), 3U);
        EXPECT_TRUE(lines.at(0).contains("time_us")) << lines.at(0);
        EXPECT_EQ(lines.at(2), lines.at(0));
        return lines.at(1);
    }

private:
    Folder folder_;
};

TEST_F(Cli, ReportsOnStdoutAlone) {
    const Reply reply = run("saxpy.cl --global 16M --device H100");
    EXPECT_EQ(reply.status, 0);
    EXPECT_TRUE(mentions(reply.out, {"saxpy", "H100", "DRAM", "n = 16777216"}));
    EXPECT_FALSE(mentions(reply.out, {"\x1B"})) << "colour is for terminals";
    EXPECT_EQ(reply.err, "");
}

TEST_F(Cli, TheReportQuotesTheLineToLookAt) {
    write("gaps.cl", "kernel void k(global int* x) {\n  x[get_global_id(0) * 32] = 1;\n}");
    EXPECT_TRUE(mentions(run("gaps.cl --global 16M").out, {"gaps.cl:2", "uncoalesced", "* 32] = 1;"}));
}

TEST_F(Cli, JsonHasEveryFieldOfTheInterface) {
    const Reply reply = run("saxpy.cl --global 16M --arg n=16M --device h100 --json");
    EXPECT_EQ(reply.status, 0);
    ASSERT_EQ(reply.json().size(), 1U);
    const Json flat = reply.json().front().flatten();
    const Json exact = fields_of(R"("/kernel": "saxpy", "/device": "h100", "/global/0": 16777216,
        "/local/0": 256, "/bottleneck": "dram_bandwidth", "/roofline/bound": "bandwidth",
        "/work/fp32_flops": 33554432, "/work/fp64_flops": 0, "/work/fp16_flops": 0,
        "/work/global_bytes_loaded": 134217728, "/work/global_bytes_stored": 67108864,
        "/counters/fp32_flops": 33554432, "/counters/fp64_flops": 0,
        "/buffers/x/min_bytes": 67108864, "/buffers/y/min_bytes": 67108864)");
    for (const auto& [path, value] : exact.items()) EXPECT_EQ(flat.value(path, Json()), value) << path;
    for (const char* path : {"/time_us", "/time_interval_us/0", "/time_interval_us/1", "/work/int_ops",
                             "/counters/int_ops", "/counters/dram_bytes", "/counters/l1_hit_pct",
                             "/counters/l2_hit_pct", "/assumptions/0", "/warnings"}) {
        EXPECT_TRUE(flat.contains(path)) << path;
    }
}

TEST_F(Cli, FlagsMeanWhatTheRecordsFieldsDo) {
    write("inc/body.h", "kernel void other() {}\n" + std::string(saxpy));
    write("k.cl",
          "#if TS == 16 && defined(FLAG) && defined(__FAST_RELAXED_MATH__)\n#include <body.h>\n#endif");
    write("batch.jsonl", to_line(fields_of(R"("source": "k.cl", "kernel": "saxpy", "include_dirs": ["inc"],
        "defines": {"TS": 16, "FLAG": 1}, "options": ["-cl-fast-relaxed-math"], "global": [512, 8],
        "local": [16, 2], "args": {"n": 300}, "device": "t4", "cache": "cold", "timer": "batch",
        "clock_mhz": 900, "shared_bytes": 1024)")));
    const Reply reply =
        run("k.cl --kernel saxpy -I inc -D TS=16 -DFLAG -cl-fast-relaxed-math --grid 32,4 "
            "--block 16x2 --arg n=300 --device t4 --cache cold --timer batch --clock-mhz 900 "
            "--shared-bytes 1K --json");
    EXPECT_EQ(reply.status, 0) << reply.out << reply.err;
    EXPECT_EQ(reply.out, run("--batch batch.jsonl").out);
}

TEST_F(Cli, ReadsSourceFromStdin) {
    EXPECT_EQ(run("- --json <saxpy.cl").json().at(0).at("kernel"), "saxpy");
}

TEST_F(Cli, SeveralDevicesGiveATableOrALineEach) {
    const Reply table = run("saxpy.cl --device a100,h100,mi300x");
    EXPECT_EQ(table.status, 0);
    EXPECT_TRUE(mentions(table.out, {"a100", "h100", "mi300x"}));
    EXPECT_EQ(run("saxpy.cl --device mi300x,t4,h100 --json").out,
              run("saxpy.cl --device mi300x --json").out + run("saxpy.cl --device t4 --json").out +
                  run("saxpy.cl --device h100 --json").out);
}

TEST_F(Cli, ListsDevicesAndHelps) {
    const Reply list = run("--list-devices");
    EXPECT_EQ(list.status, 0);
    for (const Device& device : builtin_devices()) EXPECT_TRUE(mentions(list.out, {device.id}));
    const Reply help = run("--help");
    EXPECT_EQ(help.status, 0);
    EXPECT_TRUE(mentions(help.out, {"--global", "--batch"}));
}

TEST_F(Cli, WarningsGoToStderrAndDoNotFail) {
    const Reply reply = run("saxpy.cl --global 1024 --arg n=1024 --arg y.count=10 --json");
    EXPECT_EQ(reply.status, 0);
    EXPECT_TRUE(mentions(reply.err, {"warning", "saxpy.cl:3"}));
    EXPECT_FALSE(reply.json().at(0).at("warnings").empty());
}

TEST_F(Cli, ARefusalExitsWithOne) {
    write("broken.cl", "kernel void k() {\n  oops;\n}");
    const std::vector<std::array<std::string, 3>> refusals{
        {"broken.cl", "compile_error", "broken.cl:2"},
        {"absent.cl", "file_error", "absent.cl"},
        {"saxpy.cl --kernel daxpy", "unknown_kernel", "daxpy"},
        {"saxpy.cl --arg size=1", "bad_argument", "size"},
        {"saxpy.cl --device h1000", "unknown_device", "h1000"},
        {"saxpy.cl --local 4096", "invalid_launch", "4096"},
    };
    for (const auto& [arguments, code, word] : refusals) {
        SCOPED_TRACE(arguments);
        const Reply text = run(arguments);
        EXPECT_EQ(text.status, 1);
        EXPECT_EQ(text.out, "");
        EXPECT_TRUE(mentions(text.err, {word}));
        const Reply json = run(arguments + " --json");
        EXPECT_EQ(json.status, 1);
        EXPECT_EQ(json.json().at(0).at("error").at("code"), code);
        EXPECT_TRUE(mentions(json.out, {word}));
    }
}

TEST_F(Cli, WrongUsageExitsWithTwo) {
    for (const char* arguments :
         {"", "saxpy.cl --frobnicate", "saxpy.cl --global", "saxpy.cl --global lots", "saxpy.cl --arg n",
          "saxpy.cl --batch b.jsonl", "saxpy.cl --cache tepid", "saxpy.cl --grid 4 --global 64 --local 16",
          "saxpy.cl --grid 4", "k.cu -grid=64", "k.cu -local 8", "app.cu 8192 100"}) {
        const Reply reply = run(arguments);
        EXPECT_EQ(reply.status, 2) << arguments;
        EXPECT_EQ(reply.out, "") << arguments;
        EXPECT_NE(reply.err, "") << arguments;
    }
}

TEST_F(Cli, ABatchKeepsItsOrderAndCarriesUnknownFields) {
    write("other.cl", "kernel void other(global int* x) { x[get_global_id(0)] = 1; }");
    std::string batch;
    for (int row = 1; row <= 24; ++row) {
        batch +=
            to_line({{"source", row % 3 == 0 ? "other.cl" : "saxpy.cl"}, {"global", 64 * row}, {"row", row}});
        batch += '\n';
    }
    write("batch.jsonl", batch);
    const Reply reply = run("--batch batch.jsonl --jobs 3");
    EXPECT_EQ(reply.status, 0);
    int row = 0;
    for (const Json& line : reply.json()) {
        EXPECT_EQ(line.at("row"), ++row);
        EXPECT_EQ(line.at("work").at("global_bytes_stored"), 4 * 64 * row);
    }
    EXPECT_EQ(row, 24);
    EXPECT_EQ(run("--batch - --jobs 1 <batch.jsonl").out, reply.out);
}

TEST_F(Cli, ABatchGoesOnPastBadLines) {
    write("batch.jsonl", joined({"{not json", "[1, 2]", R"({"source": "absent.cl", "tag": 3})",
                                 R"({"source": "saxpy.cl", "global": -1, "tag": 4})",
                                 std::string(100000, '['), R"({"source": "saxpy.cl", "tag": 6})"}));
    const Reply reply = run("--batch batch.jsonl");
    EXPECT_EQ(reply.status, 1);
    const std::vector<Json> lines = reply.json();
    Words codes;
    for (const Json& line : lines) codes.push_back(line.value("/error/code"_json_pointer, "none"));
    ASSERT_THAT(codes, testing::ElementsAre("bad_record", "bad_record", "file_error", "invalid_launch",
                                            "bad_record", "none"));
    EXPECT_TRUE(mentions(to_line(lines[1]), {"line 2"}));
    for (const int tag : {3, 4, 6}) EXPECT_EQ(lines[tag - 1].value("tag", 0), tag);
}

TEST_F(Cli, ABatchTakesOptionsOnlyForWhatARecordLacks) {
    write("batch.jsonl",
          joined({R"({"source": "saxpy.cl", "device": null})", R"({"source": "saxpy.cl", "Device": "t4"})"}));
    const std::vector<Json> lines = run("--batch batch.jsonl --device h100").json();
    EXPECT_EQ(lines.at(0).at("device"), "h100");
    EXPECT_EQ(lines.at(1).at("device"), "t4");
}

TEST_F(Cli, ABatchNeverReadsMeasurements) {
    write("batch.jsonl",
          joined({R"({"source": "saxpy.cl"})",
                  R"({"source": "saxpy.cl", "time_us": 12345, "counters": {"dram_bytes": 1}})"}));
    const std::vector<Json> lines = run("--batch batch.jsonl").json();
    EXPECT_EQ(lines.at(1), lines.at(0));
}

TEST_F(Cli, ABatchFindsSourcesBesideItselfOrUnderTheRoot) {
    write("runs/batch.jsonl", R"({"source": "saxpy.cl"})");
    write("runs/saxpy.cl", "kernel void beside() {}");
    EXPECT_EQ(run("--batch runs/batch.jsonl").json().at(0).at("kernel"), "beside");
    EXPECT_EQ(run("--batch runs/batch.jsonl --source-root .").json().at(0).at("kernel"), "saxpy");
    EXPECT_EQ(run("--batch absent.jsonl").status, 1);
}

TEST_F(Cli, ABatchMayHaveAnyEncoding) {
    const std::string line = "{\"source\": \"saxpy.cl\", \"unit\": \"\xB5s\"}\n";
    for (const Encoding encoding : all_encodings) {
        write("batch.jsonl", encoded(line + line, encoding));
        const Reply reply = run("--batch batch.jsonl");
        EXPECT_EQ(reply.status, 0) << reply.out;
        EXPECT_EQ(reply.json().size(), 2U);
        EXPECT_EQ(reply.json().at(1).at("unit"), "\xC2\xB5s") << "encoding " << static_cast<int>(encoding);
    }
}

TEST_F(Cli, ACrashInsideClangCostsOneLine) {
    const std::string code = "kernel void k(global int* x) { *x = " + std::string(500000, '~') + "*x; }";
    EXPECT_TRUE(mentions(to_line(answer_amid_good_lines(code, "")), {"error", "bad.cl", "crashed"}));
    const Reply alone = run("bad.cl");
    EXPECT_EQ(alone.status, 1);
    EXPECT_TRUE(mentions(alone.err, {"bad.cl", "crashed"}));
}

TEST_F(Cli, AHangInsideClangCostsOneLine) {
    // Each level includes the next twice, so this takes ages but little memory.
    const std::string code = "#if __INCLUDE_LEVEL__ < 60\n#include \"bad.cl\"\n#include \"bad.cl\"\n#endif\n";
    const Json answer = answer_amid_good_lines(code, "--timeout 2");
    EXPECT_TRUE(mentions(to_line(answer), {"limit_exceeded", "bad.cl", "--timeout"}));
}

void expect_prediction(const Json& expect, const Json& answer) {
    EXPECT_GT(answer.at("time_us"), 0);
    const Json work = expect.value("work", Json::object());
    for (const auto& [name, count] : work.items())
        EXPECT_TRUE(is_within(0.02, answer.at("work").at(name), count)) << name;
    const Json sizes = expect.value("min_bytes", Json::object());
    for (const auto& [name, bytes] : sizes.items())
        EXPECT_EQ(answer.at("buffers").at(name).at("min_bytes"), bytes) << name;
    EXPECT_EQ(answer.at("local"), expect.value("local", answer.at("local")));
    const Json& bound = answer.at("roofline").at("bound");
    EXPECT_EQ(bound, expect.value("bound", bound));
    EXPECT_TRUE(mentions(to_line(answer.at("warnings")), expect.value("warning_names", Words{})));
}

TEST_F(Cli, EveryKnownAnswerHolds) {
    const std::filesystem::path path = in_checkout("tests/cases/cases.jsonl");
    const Words cases = lines_of(read_bytes(path));
    const std::vector<Json> answers = run("--batch " + shell_word(path)).json();
    ASSERT_FALSE(cases.empty());
    ASSERT_EQ(answers.size(), cases.size());
    for (std::size_t i = 0; i < cases.size(); ++i) {
        SCOPED_TRACE(cases[i]);
        const Json expect = Json::parse(cases[i]).at("expect");
        const std::string refusal = answers[i].value("/error/message"_json_pointer, "");
        EXPECT_EQ(!refusal.empty(), expect.contains("error_names")) << refusal;
        EXPECT_TRUE(mentions(refusal, expect.value("error_names", Words{})));
        if (refusal.empty()) expect_prediction(expect, answers[i]);
    }
}

}  // namespace
}  // namespace perfcast::test
