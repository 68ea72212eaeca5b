// OpenCL source without the differences that mean nothing. This needs no compiler, so it takes any text.
#pragma once

#include <string>
#include <string_view>

namespace perfcast {

/// Without comments, and with `global` for `__global` and the like.
std::string plain_code(std::string_view code);

/// The same, with no blank but those between two words.
std::string compact_code(std::string_view code);

}  // namespace perfcast
