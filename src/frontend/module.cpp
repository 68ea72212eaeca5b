#include "frontend/module.hpp"

#include <llvm/IR/DebugInfoMetadata.h>

namespace perfcast::frontend {
namespace {

bool has_line(const llvm::Value* value) {
    const auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
    return instruction != nullptr && instruction->getDebugLoc() && instruction->getDebugLoc().getLine() != 0;
}

SourceLocation own_location(const llvm::Value* value) {
    return location_of(llvm::cast<llvm::Instruction>(value)->getDebugLoc());
}

}  // namespace

std::string variable_name(const llvm::Value& variable) {
    // Inlining turns "sums" into "sums.i", and Clang calls variables "kernel.tile" and
    // "__const.kernel.weights".
    const llvm::StringRef name = variable.getName();
    return (llvm::isa<llvm::Instruction>(variable) ? name.split('.').first : name.substr(name.rfind('.') + 1))
        .str();
}

SourceLocation location_of(const llvm::DebugLoc& location) {
    if (!location) return {};
    llvm::StringRef file = location->getFilename();
    file.consume_front("./");
    return {.file = file.str(), .line = location.getLine()};
}

SourceLocation location_of(const llvm::Instruction& instruction) {
    if (has_line(&instruction)) return own_location(&instruction);
    for (const llvm::Value* operand : instruction.operands()) {
        if (has_line(operand)) return own_location(operand);
    }
    for (const llvm::User* user : instruction.users()) {
        if (has_line(user)) return own_location(user);
    }
    llvm::DISubprogram* function = instruction.getFunction()->getSubprogram();
    if (function == nullptr) return {};
    return location_of(llvm::DILocation::get(instruction.getContext(), 0, 0, function));
}

}  // namespace perfcast::frontend
