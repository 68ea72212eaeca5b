#pragma once

#include <filesystem>

namespace perfcast {

/// Where a program that is installed with the running one would be.
inline std::filesystem::path beside_this_program(std::string_view name) {
    return std::filesystem::read_symlink("/proc/self/exe").parent_path() / name;
}

}  // namespace perfcast
