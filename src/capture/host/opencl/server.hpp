// Runs an executable, and is the GPU behind the OpenCL driver that it loads.
#pragma once

#include <filesystem>

#include "perfcast/launch.hpp"

namespace perfcast::host::opencl {

/// Ends this process as the executable ends. `folder` and `request` are the capture's.
[[noreturn]] void serve_executable(const std::filesystem::path& folder, const Json& request);

}  // namespace perfcast::host::opencl
