// Checks the arguments of a launch record against a signature, and turns them into bytes.
#pragma once

#include <filesystem>
#include <vector>

#include "perfcast/invocation.hpp"
#include "perfcast/launch.hpp"

namespace perfcast {

/// The values that `args` gives, in parameter order, with null for those it leaves out.
std::vector<Json> order_arguments(const Signature& signature, const Json& args);

/// The argument that `value` describes. Fields of a struct that it leaves out are zero.
Argument bind_argument(const Parameter& parameter, const Json& value, const std::filesystem::path& root);

}  // namespace perfcast
