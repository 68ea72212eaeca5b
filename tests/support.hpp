// What the test files share: short ways to predict, to expect a refusal, and to make files.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <gtest/gtest.h>

#include "perfcast/json.hpp"
#include "perfcast/measure.hpp"
#include "perfcast/predict.hpp"

namespace perfcast::test {

using Words = std::vector<std::string>;

inline constexpr double kibi = 1024;
inline constexpr double mebi = 1024 * kibi;

/// Its only store is on line 3.
inline constexpr const char* saxpy =
    R"(kernel void saxpy(float a, global const float* x, global float* y, int n) {
    int i = get_global_id(0);
    if (i < n) y[i] = a * x[i] + y[i];
})";

std::filesystem::path in_checkout(const std::filesystem::path& path);
std::string read_bytes(const std::filesystem::path& path);
Words lines_of(const std::string& text);
std::string joined(const Words& lines);

/// Reads the members of a JSON object, written without its braces.
Json fields_of(std::string_view members);

/// A launch of `code` on an A100, unless `members` of a launch record name another device.
Launch launch_of(const std::string& code, std::string_view members = "");
Prediction predict_code(const std::string& code, std::string_view members = "");

testing::AssertionResult mentions(const std::string& text, const Words& words);
testing::AssertionResult is_within(double share, double actual, double expected);
testing::AssertionResult refuses(const std::function<void()>& action, ErrorCode code, const Words& words);
testing::AssertionResult refuses(const Launch& launch, ErrorCode code, const Words& words);

enum class Encoding : std::uint8_t { utf8_bom, crlf, latin1, utf16_le, utf16_be, utf16_unmarked };
inline constexpr std::array all_encodings{Encoding::utf8_bom, Encoding::crlf,     Encoding::latin1,
                                          Encoding::utf16_le, Encoding::utf16_be, Encoding::utf16_unmarked};
std::string encoded(std::string_view latin1, Encoding encoding);

struct Reply {
    int status = -1;
    std::string out;
    std::string err;

    /// Each line of `out`.
    [[nodiscard]] std::vector<Json> json() const;
};

std::string shell_word(const std::string& text);

/// Points this process and its children at the environment's PoCL, with a cache in the build folder.
void use_pocl();
/// PoCL's CPU, as workers see it.
const OpenClDevice& test_device();

/// A temporary folder that is removed with its files.
class Folder {
public:
    Folder();
    Folder(const Folder&) = delete;
    Folder(Folder&&) = delete;
    Folder& operator=(const Folder&) = delete;
    Folder& operator=(Folder&&) = delete;
    ~Folder();

    [[nodiscard]] const std::filesystem::path& path() const { return path_; }
    void write(const std::filesystem::path& name, std::string_view bytes) const;
    /// Runs shell text here, which may redirect stdin.
    [[nodiscard]] Reply run(const std::string& command) const;

private:
    std::filesystem::path path_;
};

/// Names each test of a table after its row.
inline constexpr auto row_name = [](const auto& info) { return std::string(info.param.name); };

}  // namespace perfcast::test
