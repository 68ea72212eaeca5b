// Makes one OpenCL source of several that a program compiled apart and then linked.
#pragma once

#include <span>

#include "perfcast/device.hpp"
#include "perfcast/source.hpp"

namespace perfcast::frontend {

/// Each of `parts` is one file that includes no other. Their macros are expanded, what they declare alike
/// stands once, and a private name that two give different meanings is changed.
Source join_sources(std::span<const Source> parts, const Target& target);

}  // namespace perfcast::frontend
