// Turns Clang's output into the single optimised function that module.hpp describes.
#pragma once

#include "frontend/module.hpp"
#include "perfcast/device.hpp"
#include "perfcast/signature.hpp"

namespace perfcast::frontend {

/// Without `fully`, it only inlines and keeps variables in registers, as -cl-opt-disable asks.
/// Returns warnings about accesses that it may have deleted for being out of bounds.
std::vector<std::string> optimise(Module& module, const Signature& signature, const Target& target,
                                  bool fully);

}  // namespace perfcast::frontend
