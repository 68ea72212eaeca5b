// Linux kills a process that takes too much memory without saying why, so the need is judged beforehand.
#pragma once

#include "learn/codegen_config.hpp"
#include "learn/parameters.hpp"
#include "learn/samples.hpp"

namespace perfcast::learn {

/// Of the weights, and for the trained ones their gradients and Adam's two moments.
double parameter_bytes(std::span<const ParameterSpec> specs, const Placement& placement);

/// Roughly, of what a batch keeps for its backward pass.
double activation_bytes(const CodeGenConfig& shape, const Batch& batch, bool recomputes);

/// Refuses to take more than this machine has free.
void require_memory(double bytes, std::string_view advice);

}  // namespace perfcast::learn
