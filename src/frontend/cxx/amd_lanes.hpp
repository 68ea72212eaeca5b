// AMD's built-ins that pass values between lanes in a fixed pattern. Each is null for a pattern that is not
// known.
#pragma once

#include "frontend/opencl/builtin.hpp"

namespace perfcast::frontend::cxx {

llvm::Value* swizzle(const opencl::Builtin& f);

/// DPP, whose value is the operand `first`. Any operand before that is what a lane keeps that gets none.
llvm::Value* move_between_lanes(const opencl::Builtin& f, unsigned first);

}  // namespace perfcast::frontend::cxx
