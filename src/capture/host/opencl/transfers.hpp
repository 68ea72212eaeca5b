// An OpenCL program's copies and fills.
#pragma once

#include "capture/host/gpu.hpp"
#include "capture/wire.hpp"

namespace perfcast::host::opencl {

/// It takes or sends the request's bytes through `file`, and replies itself.
void copy(const Json& request, int file);
void fill(const Json& request);

}  // namespace perfcast::host::opencl
