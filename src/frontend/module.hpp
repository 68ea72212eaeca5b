// A compiled kernel's LLVM IR.
#pragma once

#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instruction.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>

#include "perfcast/source.hpp"

namespace perfcast::frontend {

/// The PTX that a module was lifted from (ptx/lift.hpp).
struct Assembly {
    std::string numbered_ptx;
    std::string entry;
    std::vector<SourceLocation> places;  ///< by origin
};

/// After `optimise`, the kernel is one function with reducible, simplified loops in LCSSA form and no
/// switches. It calls only LLVM's intrinsics, those of intrinsics.hpp, and functions that nobody defined.
struct Module {
    std::shared_ptr<llvm::LLVMContext> context = std::make_shared<llvm::LLVMContext>();
    std::unique_ptr<llvm::Module> ir;
    llvm::Function* kernel = nullptr;
    std::optional<Assembly> assembly;  ///< where the input was PTX, which is then the text to assemble
    /// Each function's and variable's place in `ir`, from when a kernel is first extracted.
    std::unordered_map<const llvm::GlobalValue*, std::size_t> places;
};

/// Address spaces, as NVPTX and AMDGPU both number them.
inline constexpr unsigned generic_space = 0;
inline constexpr unsigned global_space = 1;
inline constexpr unsigned local_space = 3;
inline constexpr unsigned constant_space = 4;

/// The attribute of an overloadable function that the source declares and never defines.
inline constexpr const char* declared_by_user = "perfcast-declared-by-user";

/// The flag of a module whose loads from global memory go straight to L2.
inline constexpr const char* loads_bypass_l1 = "perfcast-loads-bypass-l1";

/// The flag of an OpenCL module whose launches have a global offset.
inline constexpr const char* has_offset = "perfcast-has-offset";

template <typename Kind>
std::vector<Kind*> all_of_kind(llvm::Function& function) {
    std::vector<Kind*> found;
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
        if (auto* match = llvm::dyn_cast<Kind>(&instruction)) found.push_back(match);
    }
    return found;
}

/// The name in the source of a variable or an alloca.
std::string variable_name(const llvm::Value& variable);

/// Where the compiler merged the line away, that of an operand or a user stands in. Code from a library's
/// header lies where the user's code calls it.
SourceLocation location_of(const llvm::Instruction& instruction);
SourceLocation location_of(const llvm::DebugLoc& location);

}  // namespace perfcast::frontend
