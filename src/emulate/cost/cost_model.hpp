// What a vendor's compiler would make of the IR: instructions, dependent chains and registers, by block.
#pragma once

#include <llvm/ADT/DenseSet.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>

#include "emulate/lower/objects.hpp"

namespace perfcast::emulate {

struct KernelIr {
    llvm::Function& kernel;
    const std::vector<llvm::BasicBlock*>& blocks;  ///< in the program's order
    llvm::DominatorTree& dominators;
    llvm::LoopInfo& loops;
    const ObjectTable& objects;
};

/// Sets each block's cost and `program.machine_registers`. The sites must be there already.
void assign_costs(const KernelIr& ir, Program& program);

/// The operations that `instruction` counts for in `Work`, for one work-item.
void add_work(const llvm::Instruction& instruction, Work& work);

/// The machine instructions of `instruction` by itself, leaving out memory instructions.
InstructionMix instruction_mix(const llvm::Instruction& instruction, unsigned warp_size);

/// How many iterations of a block's loop the compiler would lay side by side.
unsigned unroll_factor(const llvm::BasicBlock& block, const llvm::LoopInfo& loops);

/// What addressing modes and strength reduction make of address arithmetic.
struct Addressing {
    llvm::DenseSet<const llvm::Instruction*> folded;  ///< no machine instruction computes these
    llvm::DenseSet<const llvm::Instruction*>
        rebased;  ///< accesses whose base is stepped, or is an earlier one's
    llvm::DenseMap<const llvm::Instruction*, double> step_cost;  ///< charged to a pointer's first access
    llvm::DenseMap<const llvm::Loop*, unsigned> pointer_registers;
};
Addressing fold_addresses(const KernelIr& ir);

/// The longest chain through one pass of a block, given the machine instructions of each of its own.
Chain longest_chain(const KernelIr& ir, const llvm::BasicBlock& block,
                    const std::vector<InstructionMix>& mixes);

/// The most 32-bit registers that are live at once, by block.
std::vector<unsigned> register_pressure(const KernelIr& ir, const Addressing& addressing);

/// The pointer of a load, store or atomic, or null.
const llvm::Value* pointer_of(const llvm::Instruction& instruction);

/// The 32-bit registers that a value takes. Predicates have registers of their own.
unsigned registers_of(const llvm::Value& value, const llvm::DataLayout& layout);

}  // namespace perfcast::emulate
