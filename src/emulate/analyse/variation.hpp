// Sorts a kernel's operations by how their operands vary from one work-item to the next. Compilers do the
// uniform ones once for a warp or a group, and the contiguous ones a vector at a time.
#pragma once

#include <map>

#include "perfcast/kernel.hpp"

namespace perfcast::emulate {

/// For one pass by one work-item, by kind, as "uniform_load". Every kind is there.
using OperationCounts = std::map<std::string, double>;

/// In the order of `Workload::blocks`.
std::vector<OperationCounts> count_by_variation(const Kernel& kernel);

}  // namespace perfcast::emulate
