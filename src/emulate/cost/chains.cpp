// The longest chain of dependent instructions in a block, which is what a lone warp waits for.
#include <map>

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Instructions.h>

#include "emulate/cost/cost_model.hpp"
#include "frontend/intrinsics.hpp"

namespace perfcast::emulate {
namespace {

/// Typical latencies, only to tell which of two chains is the longer.
double rough_cycles(const Chain& chain) {
    return (4 * chain.alu) + (8 * chain.fp64) + (18 * chain.special) + (25 * chain.shared) +
           (300 * chain.global) + (30 * chain.barriers);
}

void keep_longer(Chain& chain, const Chain& other) {
    if (rough_cycles(other) > rough_cycles(chain)) chain = other;
}

bool is_barrier(const llvm::Instruction& instruction) {
    const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    return call != nullptr && frontend::intrinsic_of(*call) == frontend::Intrinsic::barrier &&
           static_cast<frontend::Scope>(frontend::choice_of(*call, 0)) == frontend::Scope::group;
}

/// Memory that a store may share with a later load. Global buffers overlap unless they are `restrict`.
using Region = std::pair<AddressSpace, const llvm::Value*>;

class ChainFinder {
public:
    ChainFinder(const KernelIr& ir, const llvm::BasicBlock& block, const std::vector<InstructionMix>& mixes)
        : ir_(&ir), block_(&block), mixes_(&mixes) {}

    /// Follows one more pass through the block, after those so far, and returns the longest chain of all.
    Chain pass() {
        std::vector<std::pair<const llvm::Value*, Chain>> carried;
        for (const llvm::PHINode& phi : block_->phis()) {
            if (phi.getBasicBlockIndex(block_) >= 0)
                carried.emplace_back(&phi, ready_.lookup(phi.getIncomingValueForBlock(block_)));
        }
        for (const auto& [phi, chain] : carried) ready_[phi] = chain;
        for (const auto& [i, instruction] : llvm::enumerate(*block_)) {
            if (!llvm::isa<llvm::PHINode>(instruction) && !instruction.isTerminator())
                follow(instruction, (*mixes_)[i]);
        }
        return longest_;
    }

private:
    [[nodiscard]] Region region_of(const llvm::Value* pointer) const {
        const AddressSpace space = ir_->objects.space_of(pointer);
        const llvm::Value* object = llvm::getUnderlyingObject(pointer, 0);
        const auto* argument = llvm::dyn_cast<llvm::Argument>(object);
        const bool is_apart = argument != nullptr ? argument->hasNoAliasAttr()
                                                  : llvm::isa<llvm::AllocaInst, llvm::GlobalVariable>(object);
        return {space, is_apart ? object : nullptr};
    }

    void follow(const llvm::Instruction& instruction, const InstructionMix& mix) {
        Chain chain = after_barrier_;
        for (const llvm::Value* operand : instruction.operands()) keep_longer(chain, ready_.lookup(operand));

        if (is_barrier(instruction)) {
            chain = longest_;
            chain.barriers += 1;
            after_barrier_ = chain;
        } else if (const llvm::Value* pointer = pointer_of(instruction)) {
            const Region region = region_of(pointer);
            Chain& stored = stores_[region];
            keep_longer(chain, stored);
            if (instruction.mayWriteToMemory() && !llvm::isa<llvm::LoadInst>(instruction)) stored = chain;
            const bool is_near =
                region.first == AddressSpace::local || region.first == AddressSpace::constant;
            if (!instruction.use_empty()) (is_near ? chain.shared : chain.global) += 1;
        } else {
            add_arithmetic(chain, instruction, mix);
        }
        ready_[&instruction] = chain;
        keep_longer(longest_, chain);
    }

    static void add_arithmetic(Chain& chain, const llvm::Instruction& instruction,
                               const InstructionMix& mix) {
        const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
        if (call != nullptr && frontend::intrinsic_of(*call) == frontend::Intrinsic::image_read)
            chain.global += 1;
        // A vector's lanes are independent, and so is some of a long routine.
        const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(instruction.getType());
        const double lanes = vector != nullptr ? vector->getNumElements() : 1;
        const double serial_share = mix.instructions() > 4 * lanes ? 0.7 : 1;
        chain.add({.alu = mix.fp32 + mix.fp16 + mix.integer + mix.int_multiply,
                   .fp64 = mix.fp64,
                   .special = mix.special + mix.convert + mix.control,
                   .shared = mix.shuffle},
                  serial_share / lanes);
    }

    const KernelIr* ir_;
    const llvm::BasicBlock* block_;
    const std::vector<InstructionMix>* mixes_;
    llvm::DenseMap<const llvm::Value*, Chain> ready_;
    std::map<Region, Chain> stores_;
    Chain after_barrier_;
    Chain longest_;
};

}  // namespace

Chain longest_chain(const KernelIr& ir, const llvm::BasicBlock& block,
                    const std::vector<InstructionMix>& mixes) {
    // Unrolled iterations overlap as far as their dependences allow.
    const unsigned unrolled = unroll_factor(block, ir.loops);
    ChainFinder finder(ir, block, mixes);
    for (unsigned i = 1; i < unrolled; ++i) finder.pass();
    Chain each;
    each.add(finder.pass(), 1.0 / unrolled);
    // A loop's branch is nearly always taken. Another is half the time, or is turned into predicates.
    const llvm::Loop* loop = ir.loops.getLoopFor(&block);
    if (loop != nullptr && loop->getLoopLatch() == &block) {
        each.branches = 1.0 / unrolled;
    } else if (block.getTerminator()->getNumSuccessors() > 1) {
        each.branches = 0.5;
    }
    return each;
}

}  // namespace perfcast::emulate
