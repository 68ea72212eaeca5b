// Tells an OpenCL program's host code from its kernels.
#pragma once

#include <optional>

#include "perfcast/source.hpp"

namespace perfcast {

/// The OpenCL C that C++'s raw strings hold, on the lines where it stands. Nothing where the file has none,
/// or where it is a host program, unless `even_in_host`.
std::optional<std::string> opencl_in_raw_strings(const SourceFile& file, bool even_in_host);

/// Refuses a file that calls OpenCL from C, C++ or Python, with the command that would capture it.
void refuse_opencl_host(const SourceFile& file);

/// Likewise for a program that is already built.
void refuse_executable(const std::filesystem::path& file, std::string_view bytes);

}  // namespace perfcast
