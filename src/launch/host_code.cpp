#include "launch/host_code.hpp"

#include <cstring>

#include "launch/plain_code.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace perfcast {
namespace {

/// A file's text, split by where it stands. Each part keeps all the line ends.
struct RawStrings {
    std::string inside;
    std::string outside;  ///< without comments and other strings either
    bool has_any = false;
};

RawStrings split_raw_strings(std::string_view text) {
    constexpr std::size_t longest_delimiter = 16;
    RawStrings parts;
    const auto pass = [&](std::size_t length) {
        parts.inside.append(static_cast<std::size_t>(std::ranges::count(text.substr(0, length), '\n')), '\n');
        text.remove_prefix(length);
    };
    while (!text.empty()) {
        if (text.starts_with("u8R\"")) text.remove_prefix(2);
        const bool is_raw =
            text.starts_with("R\"") && (parts.outside.empty() || !is_word_letter(parts.outside.back()));
        const std::size_t open = is_raw ? text.substr(0, longest_delimiter + 3).find('(') : text.npos;
        const std::size_t close =
            open == text.npos ? open : text.find(fmt::format("){}\"", text.substr(2, open - 2)), open);
        if (close == text.npos) {
            const std::size_t length = piece_length(text);
            parts.outside += length == 1 ? text.front() : ' ';
            pass(length);
            continue;
        }
        const std::string_view content = text.substr(open + 1, close - open - 1);
        // Prose, such as a usage text, may stand beside the code.
        if (content.find_first_of(";{}#") == text.npos) {
            pass(close + open);
            continue;
        }
        parts.has_any = true;
        parts.inside += content;
        text.remove_prefix(close + open);
    }
    return parts;
}

bool has_any(std::string_view text, std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words, [&](std::string_view word) { return text.find(word) != text.npos; });
}

bool has_other_kernels(std::string_view code) {
    return has_any(code, {"__global__", "<<<", "omp target"}) ||
           (has_any(code, {"kernel void"}) && !has_any(code, {"int main"}));
}

bool calls_opencl(std::string_view code) {
    return has_any(code, {"clEnqueue", "clBuildProgram", "clCreate", "clGetPlatformIDs", "cl::Program",
                          "cl::CommandQueue", "cl::Context", "using namespace cl;"});
}

/// As one word of a shell's command.
std::string shell_word(const std::string& name) {
    if (std::ranges::all_of(name,
                            [](char each) { return is_word_letter(each) || std::strchr("./-+", each); }))
        return name;
    std::string word = "'";
    for (const char letter : name) word += letter == '\'' ? std::string(R"('\'')") : std::string(1, letter);
    return word + '\'';
}

}  // namespace

std::optional<std::string> opencl_in_raw_strings(const SourceFile& file, bool even_in_host) {
    if (file.text.find("R\"") == std::string::npos) return std::nullopt;
    RawStrings parts = split_raw_strings(file.text);
    if (!parts.has_any || has_other_kernels(parts.outside) || (calls_opencl(parts.outside) && !even_in_host))
        return std::nullopt;
    const std::string code = plain_code(parts.inside);
    const bool is_all = trim(parts.outside).empty() && !has_any(code, {"__global__"});
    if (!is_all && !has_any(code, {"kernel void", "get_global_id", "get_local_id"})) return std::nullopt;
    return std::move(parts.inside);
}

void refuse_executable(const std::filesystem::path& file, std::string_view bytes) {
    if (!bytes.starts_with("\177ELF")) return;
    refuse(ErrorCode::file_error,
           "'{}' is binary; give the kernel's text, or run an OpenCL program with\n    perfpredict -- {}",
           file.string(), shell_word(file.string()));
}

void refuse_opencl_host(const SourceFile& file) {
    if (has_extension(file.name, {".py"})) {
        refuse(ErrorCode::unsupported,
               "{} is a Python program, and no kernel; to predict the OpenCL kernels that it launches, run\n"
               "    perfpredict -- python {}",
               file.name, shell_word(file.name));
    }
    if (has_extension(file.name, {".cl", ".clcpp"}) || !calls_opencl(file.text)) return;
    const std::string code = split_raw_strings(file.text).outside;
    if (!calls_opencl(code) || has_other_kernels(code)) return;
    refuse(ErrorCode::unsupported,
           "{} is the host's side of an OpenCL program; to predict what it launches, build it and run it:\n"
           "    {} {} -o program -lOpenCL && perfpredict -- ./program",
           file.name, has_extension(file.name, {".c"}) ? "cc" : "c++", shell_word(file.name));
}

}  // namespace perfcast
