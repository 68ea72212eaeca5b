// What the chosen GPU's own driver would say of it.
#pragma once

#include "capture/wire.hpp"
#include "perfcast/device.hpp"

namespace perfcast::host::opencl {

/// The reply to "hello".
wire::Json describe_device(const Device& device);

/// Of a kernel that requires no size.
double largest_group(const Device& device);
double local_memory_bytes(const Device& device);

}  // namespace perfcast::host::opencl
