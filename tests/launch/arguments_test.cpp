// Sizes, launch records and every kind of argument, with their mistakes.
#include <span>

#include <gmock/gmock.h>

#include "support.hpp"

namespace perfcast::test {
namespace {

using testing::ElementsAre;

/// The value of `expression` in a kernel, read back as the index of its one store.
std::uint64_t seen_by_kernel(const std::string& parameters, const std::string& expression,
                             const Words& assignments, const std::filesystem::path& root = {}) {
    Launch launch = launch_of(
        "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"
        "typedef struct { char tag; long count; short pair[2]; } Plan;\n"
        "kernel void k(global char* probe, " +
            parameters + ") { probe[(long)(" + expression + ")] = 1; }",
        R"("global": 1)");
    launch.root = root;
    for (const std::string& assignment : assignments) set_argument(launch, assignment);
    return predict(launch).buffers.at("probe").min_bytes - 1;
}

TEST(Sizes, TakeSuffixesExponentsAndSeveralSeparators) {
    EXPECT_THAT(parse_sizes("4096"), ElementsAre(4096));
    EXPECT_THAT(parse_sizes("2k,16M,8G"), ElementsAre(2048, 1ULL << 24U, 1ULL << 33U));
    EXPECT_THAT(parse_sizes("1.5K"), ElementsAre(1536));
    EXPECT_THAT(parse_sizes("1e6"), ElementsAre(1000000));
    EXPECT_THAT(parse_sizes("1024x768"), ElementsAre(1024, 768));
    EXPECT_THAT(parse_sizes(" 8, 4, 2 "), ElementsAre(8, 4, 2));
    EXPECT_THAT(parse_sizes("0x100"), ElementsAre(256));
    EXPECT_THAT(parse_sizes("9007199254740993"), ElementsAre((1ULL << 53U) + 1));
}

TEST(Sizes, AreWholePositiveAndAtMostThree) {
    for (const char* text : {"", "0", "-4", "1.5", "many", "16Q", "1,,2", "1,2,3,4", "nan", "inf", "1e30"})
        EXPECT_TRUE(refuses([&] { parse_sizes(text); }, ErrorCode::invalid_launch, {"size"})) << text;
}

TEST(Records, ALikelySlipInAFieldIsAWarning) {
    const Prediction prediction =
        predict_code(saxpy, R"("globl": 64, "family": "blas", "repeats": 3, "device_name": "A100")");
    ASSERT_EQ(prediction.warnings.size(), 1U);
    EXPECT_TRUE(mentions(prediction.warnings[0], {"globl", "'global'"}));
}

TEST(Records, KeepUnknownFieldsAndDropMeasurements) {
    const Launch launch = parse_launch(fields_of(R"("source": ["a.cl", "b.cl"], "global": "64x32",
        "local": [8, 4], "defines": {"TS": 16, "T": "float"}, "cache": "cold", "timer": "profiler",
        "clock_mhz": 1200, "time_us": 5, "counters": {}, "note": "mine")"));
    EXPECT_THAT(launch.sources, ElementsAre("a.cl", "b.cl"));
    EXPECT_THAT(launch.global, ElementsAre(64, 32));
    EXPECT_THAT(launch.local, ElementsAre(8, 4));
    EXPECT_THAT(launch.defines, ElementsAre(testing::Pair("T", "float"), testing::Pair("TS", "16")));
    EXPECT_EQ(launch.conditions.cache, Cache::cold);
    EXPECT_EQ(launch.conditions.timer, Timer::profiler);
    EXPECT_EQ(launch.conditions.clock_mhz, 1200);
    EXPECT_EQ(launch.extra, fields_of(R"("note": "mine")"));
}

TEST(Records, AWrongFieldIsNamed) {
    const Json wrong = fields_of(R"("source": 3, "code": [], "kernel": 1, "language": "rust", "defines": [],
        "options": [1], "args": 7, "cache": "tepid", "timer": "sundial", "clock_mhz": 0, "shared_bytes": -1)");
    for (const auto& field : wrong.items()) {
        const Json record{{field.key(), field.value()}};
        EXPECT_TRUE(refuses([&] { parse_launch(record); }, ErrorCode::bad_record, {field.key()})) << record;
    }
}

TEST(Launches, ThatTheDeviceCannotRunAreRefused) {
    const auto code = ErrorCode::invalid_launch;
    EXPECT_TRUE(refuses(launch_of(saxpy, R"("local": [64, 32])"), code, {"2048", "1024"}));
    EXPECT_TRUE(refuses(launch_of(saxpy, R"("shared_bytes": "1M")"), code, {"local memory", "a100"}));
    EXPECT_TRUE(refuses(launch_of(saxpy, R"("global": "4G,4G,4G")"), code, {"global size"}));
}

TEST(Launches, WhoseBuffersOutgrowTheDeviceGetAWarning) {
    const Prediction prediction =
        predict_code("kernel void k(global int* vast) { vast[get_global_id(0)] = 1; }", R"("global": "64G")");
    EXPECT_TRUE(mentions(joined(prediction.warnings), {"vast", "a100"}));
}

TEST(Arguments, ReachTheKernel) {
    struct Row {
        const char* parameters;
        const char* expression;
        Words assignments;
        std::uint64_t expected;
    };
    const std::vector<Row> rows{
        {"int n", "n", {"n=16M"}, 1U << 24U},
        {"char n", "-n", {"n=-128"}, 128},
        {"ulong n", "n % 1000", {"n=18446744073709551615"}, 615},
        {"long n", "n % 1000", {"n=9007199254740993"}, 993},
        {"float a, double b, half c", "a * b * c", {"a=2.5f", "b=1e2", "c=0.5"}, 125},
        {"int3 v", "v.x + 10 * v.y + 100 * v.z", {"v=1,2,3"}, 321},
        {"float4 v", "v.x * v.w", {"v=7"}, 49},
        {"Plan p", "p.tag + p.count * p.pair[1]", {"p.tag=3", "p.count=1K", "p.pair=0,2"}, 2051},
        {"Plan p", "p.tag + p.count * p.pair[1]", {"p=[1, 10, [0, 4]]"}, 41},
        {"global int* b", "b[2]", {"b.values=5,6,70"}, 70},
        {"constant float* b", "b[0] + b[1]", {"b=[2, 5]"}, 7},
        {"constant float2* b", "b[1].y", {R"(b={"values": [[1, 2], [3, 4]]})"}, 4},
        {"global Plan* b", "b[1].count", {R"(b={"values": [{"count": 1}, {"count": 88}]})"}, 88},
        {"global int* b", "b[12345]", {"b.fill=iota"}, 12345},
        {"global float* b", "b[99] * 2", {"b.fill=4.5", "b.count=100"}, 9},
        {"global int* b", "b[3] / 10", {"b.min=50", "b.max=59"}, 5},
        {"image3d_t i", "get_image_width(i) * get_image_depth(i)", {"i.width=20", "i.depth=3"}, 60},
        {"image2d_t i", "get_image_channel_order(i) == CLK_BGRA", {"i.order=BGRA"}, 1},
        {"image2d_t i", "get_image_channel_data_type(i) == CLK_HALF_FLOAT", {"i.type=CL_HALF_FLOAT"}, 1},
    };
    for (const Row& row : rows) {
        EXPECT_EQ(seen_by_kernel(row.parameters, row.expression, row.assignments), row.expected)
            << row.parameters << " with " << joined(row.assignments);
    }
}

TEST(Arguments, MayBeAListInParameterOrder) {
    const Launch launch = launch_of(saxpy, R"("global": 1024, "args": [2, {}, {"count": 100}, 100])");
    EXPECT_EQ(predict(launch).work.global_bytes_stored, 400);
    EXPECT_TRUE(refuses(launch_of(saxpy, R"("args": [2, {}, {}, 100, 5])"), ErrorCode::bad_argument,
                        {"saxpy", "4 parameters", "5"}));
}

TEST(Arguments, ALocalArrayTakesTheGivenSize) {
    const char* code = "kernel void k(local volatile int* tile) { tile[get_local_id(0)] = 1; }";
    for (const std::string size : {R"({"bytes": 4096})", R"({"count": 1024})"}) {
        const Prediction prediction = predict_code(code, R"("local": 64, "args": {"tile": )" + size + '}');
        EXPECT_EQ(prediction.counters.shared_bytes_per_group, 4096) << size;
    }
}

TEST(Arguments, AFieldThatTheFillDoesNotUseIsAWarning) {
    const auto warnings = [](const std::string& buffer) {
        return predict(launch_of("kernel void k(global int* x) { x[get_global_id(0)] += 1; }",
                                 R"("args": {"x": )" + buffer + "}"))
            .warnings;
    };
    using testing::HasSubstr;
    EXPECT_THAT(warnings(R"({"fill": 0, "min": 1, "step": 2})"),
                ElementsAre(HasSubstr("'x.min' has no effect"), HasSubstr("'x.step'")));
    EXPECT_THAT(warnings(R"({"fill": "iota", "min": 1, "max": 9, "step": 2})"),
                ElementsAre(HasSubstr("'x.max'")));
    EXPECT_THAT(warnings(R"({"min": 1, "max": 9, "step": 2})"), ElementsAre(HasSubstr("'x.step'")));
}

TEST(Arguments, AMistakeIsNamed) {
    const std::vector<std::pair<const char*, Words>> mistakes{
        {"lenght=1", {"lenght", "length"}},
        {"length", {"NAME=VALUE"}},
        {"length=1.5", {"length", "int"}},
        {"length=2G", {"length", "int"}},
        {"length=lots", {"length", "lots"}},
        {"small=-1", {"small", "uchar"}},
        {"tint=1,2,3", {"tint", "4"}},
        {"plan=3", {"plan", "tag", "count"}},
        {"plan.cuont=3", {"cuont", "count"}},
        {"plan={", {"plan"}},
        {"data=5", {"data", "count"}},
        {"data.count=-1", {"data.count"}},
        {"data.fill=stripes", {"data.fill", "iota"}},
        {"data.values=1,2.5", {"data[1]"}},
        {R"(data={"min": 9, "max": 1})", {"data", "min", "max"}},
        {R"(data={"count": 1, "values": [1, 2]})", {"data", "count"}},
        {R"(data={"file": "a.npy", "values": [1]})", {"data", "file", "values"}},
        {"tile.size=4", {"tile", "bytes"}},
        {"picture.width=0", {"picture.width"}},
        {"picture.order=CMYK", {"picture.order", "RGBA"}},
        {"how.filter=cubic", {"how.filter", "linear"}},
    };
    for (const auto& mistake : mistakes) {
        const auto attempt = [&] {
            seen_by_kernel(
                "int length, uchar small, float4 tint, Plan plan, global int* data, "
                "local int* tile, image2d_t picture, sampler_t how",
                "0", {mistake.first});
        };
        EXPECT_TRUE(refuses(attempt, ErrorCode::bad_argument, mistake.second)) << mistake.first;
    }
}

/// Version 1 of NumPy's format: a signature, the header's length, a padded dictionary, and the data.
template <typename T>
std::string npy(const std::string& type, const std::string& shape, const std::vector<T>& values) {
    std::string header = "{'descr': '" + type + "', 'fortran_order': False, 'shape': " + shape + ", }";
    header.resize(117, ' ');
    std::string file = std::string("\x93NUMPY\x01") + '\0' + char{118} + '\0' + header + '\n';
    for (const std::byte byte : std::as_bytes(std::span(values))) file += static_cast<char>(byte);
    return file;
}

std::uint64_t third_element(const std::string& file) {
    const Folder folder;
    folder.write("data.npy", file);
    return seen_by_kernel("global const int* data", "data[2]", {"data=@data.npy"}, folder.path());
}

TEST(NpyFiles, AreConvertedToTheBuffersType) {
    EXPECT_EQ(third_element(npy<std::int32_t>("<i4", "(3,)", {1, 2, 300})), 300U);
    EXPECT_EQ(third_element(npy<std::int64_t>("<i8", "(2, 2)", {-1, 2, 70000, 4})), 70000U);
    EXPECT_EQ(third_element(npy<std::uint8_t>("|u1", "(3,)", {1, 2, 200})), 200U);
    EXPECT_EQ(third_element(npy<std::uint8_t>(">i2", "(3,)", {0, 1, 0, 2, 1, 4})), 260U);
    EXPECT_EQ(third_element(npy<double>("<f8", "(3,)", {1, 2, 9})), 9U);
}

TEST(NpyFiles, ThatAreDamagedOrUnfitAreRefusedByName) {
    const std::string whole = npy<std::int32_t>("<i4", "(3,)", {1, 2, 3});
    for (const std::string& file :
         {std::string(), std::string("1,2,3,4,5,6,7,8"), whole.substr(0, 40),
          whole.substr(0, whole.size() - 1), npy<std::int32_t>("<U1", "(3,)", {65, 66, 67}),
          npy<std::int32_t>("<i4", "(2.5,)", {1, 2, 3}), npy<std::int32_t>("<i4", "(inf, 0)", {1, 2, 3})}) {
        EXPECT_TRUE(refuses([&] { third_element(file); }, ErrorCode::file_error, {"data.npy"})) << file;
    }
    EXPECT_TRUE(refuses([] { third_element(npy<std::int64_t>("<i8", "(3,)", {1, 1LL << 40U, 3})); },
                        ErrorCode::bad_argument, {"data.npy", "element 1"}));
}

}  // namespace
}  // namespace perfcast::test
