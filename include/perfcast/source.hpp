// Kernel source as the front end takes it, and places in it.
#pragma once

#include <compare>
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace perfcast {

enum class Language : std::uint8_t { opencl, cuda, hip, openmp, ptx, llvm };

struct SourceFile {
    std::string name;  ///< what messages call it
    std::string text;  ///< UTF-8 with LF line ends

    bool operator==(const SourceFile&) const = default;
};

/// Everything that decides what a compiler makes of a kernel.
struct Source {
    std::vector<SourceFile> files;  ///< compiled as their concatenation
    Language language = Language::opencl;
    std::map<std::string, std::string> defines;
    std::vector<std::filesystem::path> include_dirs;
    std::vector<std::string> options;
    std::vector<SourceFile> linked;  ///< each compiled alone, for the device functions that it defines
    bool has_offset = false;         ///< OpenCL's global ids need not start at 0

    bool operator==(const Source&) const = default;
};

struct SourceLocation {
    std::string file;
    unsigned line = 0;  ///< 0 where the compiler lost it

    auto operator<=>(const SourceLocation&) const = default;
};

/// "file:line", or the file alone where the line is unknown.
std::string to_string(const SourceLocation& location);

}  // namespace perfcast
