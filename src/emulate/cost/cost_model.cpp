#include "emulate/cost/cost_model.hpp"

#include <map>

#include <llvm/IR/Instructions.h>

#include "frontend/module.hpp"

namespace perfcast::emulate {
namespace {

// What any kernel needs, and the most that a scheduler adds to hoist loads.
constexpr unsigned reserved_registers = 6;
constexpr unsigned most_registers_in_flight = 24;

/// A loop's test, branch and constant steps, which an unrolled loop pays once for several iterations.
bool is_loop_overhead(const llvm::Instruction& instruction) {
    if (instruction.isTerminator()) return true;
    if (llvm::isa<llvm::ICmpInst>(instruction))
        return instruction.hasOneUse() && llvm::isa<llvm::BranchInst>(instruction.user_back());
    const bool is_step =
        instruction.getOpcode() == llvm::Instruction::Add || llvm::isa<llvm::GetElementPtrInst>(instruction);
    return is_step && llvm::isa<llvm::PHINode>(instruction.getOperand(0)) &&
           llvm::isa<llvm::Constant>(instruction.getOperand(instruction.getNumOperands() - 1));
}

BlockCost block_cost(const KernelIr& ir, const Addressing& addressing, const Program& program, Index index) {
    const llvm::BasicBlock& block = *ir.blocks[index];
    const double unrolled = unroll_factor(block, ir.loops);
    BlockCost cost;
    std::vector<InstructionMix> mixes;
    std::map<SourceLocation, double> lines;
    for (const llvm::Instruction& instruction : block) {
        add_work(instruction, cost.work);
        InstructionMix& mix = mixes.emplace_back();
        if (addressing.folded.contains(&instruction)) continue;
        mix.add(instruction_mix(instruction, program.target.warp_size),
                is_loop_overhead(instruction) ? 1 / unrolled : 1);
        mix.integer += addressing.step_cost.lookup(&instruction);
        cost.mix.add(mix);
        if (mix.instructions() > 0) lines[frontend::location_of(instruction)] += mix.instructions();
    }
    for (Index site = program.blocks[index].first_site; site < program.end_site(index); ++site) {
        cost.mix.memory += 1;
        lines[program.sites[site].location] += 1;
    }
    for (const auto& [location, count] : lines)
        cost.lines.push_back({.location = location, .warp_instructions = count});
    cost.chain = longest_chain(ir, block, mixes);
    return cost;
}

unsigned loaded_registers(const KernelIr& ir, const llvm::BasicBlock& block) {
    unsigned loaded = 0;
    for (const llvm::Instruction& instruction : block) {
        if (llvm::isa<llvm::LoadInst>(instruction))
            loaded += registers_of(instruction, block.getDataLayout());
    }
    return loaded * unroll_factor(block, ir.loops);
}

}  // namespace

const llvm::Value* pointer_of(const llvm::Instruction& instruction) {
    if (llvm::isa<llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(instruction))
        return instruction.getOperand(0);
    return llvm::getLoadStorePointerOperand(&instruction);
}

unsigned unroll_factor(const llvm::BasicBlock& block, const llvm::LoopInfo& loops) {
    constexpr std::size_t small_body = 80;
    const llvm::Loop* loop = loops.getLoopFor(&block);
    if (loop == nullptr || loop->getNumBlocks() > 1) return 1;
    const auto resists = [](const llvm::Instruction& instruction) {
        const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
        return call != nullptr && call->isConvergent();
    };
    if (llvm::any_of(block, resists) || llvm::getBooleanLoopAttribute(loop, "llvm.loop.unroll.disable"))
        return 1;
    if (block.size() <= small_body) return 4;
    return block.size() <= 2 * small_body ? 2 : 1;
}

void assign_costs(const KernelIr& ir, Program& program) {
    const Addressing addressing = fold_addresses(ir);
    const std::vector<unsigned> pressure = register_pressure(ir, addressing);
    for (Index i = 0; i < program.blocks.size(); ++i) {
        BlockCost& cost = program.blocks[i].cost;
        cost = block_cost(ir, addressing, program, i);
        cost.live_registers = reserved_registers + pressure[i];
        const unsigned in_flight =
            std::min(loaded_registers(ir, *ir.blocks[i]) / 2, most_registers_in_flight);
        program.machine_registers = std::max(program.machine_registers, cost.live_registers + in_flight);
    }
}

}  // namespace perfcast::emulate
