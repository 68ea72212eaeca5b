// Our own changes to the IR, between LLVM's passes.
#pragma once

#include "frontend/module.hpp"
#include "perfcast/device.hpp"
#include "perfcast/signature.hpp"

namespace perfcast::frontend {

/// Leaves the kernel as the only entry point, with every other function marked for inlining.
void isolate_kernel(Module& module);

/// Replaces built-ins and inline PTX with IR.
void expand_calls(llvm::Module& module, const Target& target);

/// Tells the optimiser what a vendor's compiler knows about the inlined kernel.
void expose_facts(llvm::Function& kernel, const Signature& signature);

/// Replaces memcpy, memmove and memset with the loads and stores that a GPU would use.
void expand_block_copies(llvm::Function& kernel);

}  // namespace perfcast::frontend
