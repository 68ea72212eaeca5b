// An OpenCL program's launches, and the limits on them.
#pragma once

#include "capture/host/opencl/programs.hpp"

namespace perfcast::host::opencl {

Json limits_of(Programs& programs, const Json& request);

/// Throws the `Failure` that the GPU's own driver would give.
void launch(Programs& programs, const Json& request);

}  // namespace perfcast::host::opencl
