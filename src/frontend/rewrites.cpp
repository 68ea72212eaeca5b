#include "frontend/rewrites.hpp"

#include <utility>

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

#include "frontend/opencl/builtin.hpp"
#include "frontend/ptx/statement.hpp"

namespace perfcast::frontend {
namespace {

constexpr std::uint64_t widest_access = 16;

template <typename Kind>
std::vector<Kind*> all_of_kind(llvm::Function& function) {
    std::vector<Kind*> found;
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
        if (auto* match = llvm::dyn_cast<Kind>(&instruction)) found.push_back(match);
    }
    return found;
}

/// A struct passed by value is read-only parameter memory; the kernel works on a copy, which mostly
/// dissolves.
void copy_struct_parameters(llvm::Function& kernel) {
    llvm::IRBuilder<> ir(&*kernel.getEntryBlock().getFirstInsertionPt());
    for (llvm::Argument& argument : kernel.args()) {
        if (!argument.hasByValAttr()) continue;
        llvm::AllocaInst* copy = ir.CreateAlloca(argument.getParamByValType(), nullptr, argument.getName());
        copy->setAlignment(argument.getParamAlign().valueOrOne());
        argument.replaceAllUsesWith(copy);
        ir.CreateMemCpy(copy, copy->getAlign(), &argument, copy->getAlign(),
                        kernel.getDataLayout().getTypeAllocSize(argument.getParamByValType()));
    }
}

/// Assemblers keep a volatile private variable in a register.
template <typename Access>
void drop_private_volatility(llvm::Function& kernel) {
    for (Access* access : all_of_kind<Access>(kernel)) {
        if (access->isVolatile() &&
            llvm::isa<llvm::AllocaInst>(llvm::getUnderlyingObject(access->getPointerOperand()))) {
            access->setVolatile(false);
        }
    }
}

/// Whether `value` is what `store` is about to overwrite.
bool is_old_value(const llvm::Value* value, const llvm::StoreInst& store) {
    const auto* load = llvm::dyn_cast<llvm::LoadInst>(value);
    if (load == nullptr || load->getPointerOperand() != store.getPointerOperand() ||
        load->getParent() != store.getParent())
        return false;
    return std::none_of(std::next(load->getIterator()), store.getIterator(),
                        [](const llvm::Instruction& between) { return between.mayWriteToMemory(); });
}

/// The lanes that a store changes, each with its value. Nothing where that is all of them.
std::vector<std::pair<llvm::Value*, llvm::Value*>> assigned_lanes(llvm::IRBuilder<>& ir,
                                                                  llvm::StoreInst& store) {
    llvm::Value* value = store.getValueOperand();
    if (auto* insert = llvm::dyn_cast<llvm::InsertElementInst>(value);
        insert != nullptr && is_old_value(insert->getOperand(0), store)) {
        return {{insert->getOperand(2), insert->getOperand(1)}};
    }
    // Clang also stores three lanes as four.
    if (auto* constant = llvm::dyn_cast<llvm::ConstantVector>(value);
        constant != nullptr && constant->getNumOperands() == 4 &&
        llvm::isa<llvm::UndefValue>(constant->getOperand(3))) {
        return {{ir.getInt64(0), constant->getOperand(0)},
                {ir.getInt64(1), constant->getOperand(1)},
                {ir.getInt64(2), constant->getOperand(2)}};
    }
    const auto* shuffle = llvm::dyn_cast<llvm::ShuffleVectorInst>(value);
    if (shuffle == nullptr) return {};
    const bool merges = is_old_value(shuffle->getOperand(0), store);
    std::vector<std::uint64_t> changed;
    for (const auto& [lane, source] : llvm::enumerate(shuffle->getShuffleMask())) {
        if (source >= 0 && !(merges && std::cmp_equal(source, lane))) changed.push_back(lane);
    }
    std::vector<std::pair<llvm::Value*, llvm::Value*>> lanes;
    if (changed.size() == shuffle->getShuffleMask().size()) return lanes;
    llvm::Value* fresh = shuffle->getOperand(merges ? 1 : 0);
    const int first = merges ? static_cast<int>(shuffle->getShuffleMask().size()) : 0;
    for (const std::uint64_t lane : changed) {
        const int source = shuffle->getMaskValue(static_cast<unsigned>(lane)) - first;
        const bool is_fresh =
            source >= 0 &&
            std::cmp_less(source, llvm::cast<llvm::FixedVectorType>(fresh->getType())->getNumElements());
        lanes.emplace_back(ir.getInt64(lane), is_fresh ? ir.CreateExtractElement(fresh, source)
                                                       : ir.CreateExtractElement(value, lane));
    }
    return lanes;
}

/// For `p[i].y = v`, Clang loads the vector and stores it back. A GPU stores the lane.
void store_only_assigned_lanes(llvm::Function& kernel) {
    llvm::SmallVector<llvm::WeakTrackingVH> unused;
    for (llvm::StoreInst* store : all_of_kind<llvm::StoreInst>(kernel)) {
        if (llvm::isa<llvm::AllocaInst>(llvm::getUnderlyingObject(store->getPointerOperand()))) continue;
        llvm::IRBuilder<> ir(store);
        const auto lanes = assigned_lanes(ir, *store);
        for (const auto& [lane, value] : lanes) {
            const auto* known = llvm::dyn_cast<llvm::ConstantInt>(lane);
            const std::uint64_t offset =
                value->getType()->getScalarSizeInBits() / 8 * (known != nullptr ? known->getZExtValue() : 1);
            ir.CreateAlignedStore(value,
                                  ir.CreateInBoundsGEP(value->getType(), store->getPointerOperand(), lane),
                                  llvm::commonAlignment(store->getAlign(), offset), store->isVolatile());
        }
        if (lanes.empty()) continue;
        unused.emplace_back(store->getValueOperand());
        store->eraseFromParent();
    }
    // Assigning every lane by name leaves a load that nothing reads.
    for (llvm::LoadInst* load : all_of_kind<llvm::LoadInst>(kernel)) {
        if (load->use_empty() && load->getType()->isVectorTy()) unused.emplace_back(load);
    }
    llvm::RecursivelyDeleteTriviallyDeadInstructionsPermissive(unused);
}

void fold_required_size(llvm::Function& kernel, const Size3& size) {
    for (llvm::CallInst* call : all_of_kind<llvm::CallInst>(kernel)) {
        if (intrinsic_of(*call) != Intrinsic::query) continue;
        const auto what = static_cast<Query>(choice_of(*call, 0));
        const std::uint64_t side = size[choice_of(*call, 1)];
        if (what == Query::local_size || what == Query::enqueued_local_size) {
            call->replaceAllUsesWith(llvm::ConstantInt::get(call->getType(), side));
        } else if (what == Query::local_id) {
            call->addRangeRetAttr({llvm::APInt(64, 0), llvm::APInt(64, side)});
        }
    }
}

void copy_piece(llvm::IRBuilder<>& ir, llvm::MemIntrinsic& copy, llvm::Value* offset, std::uint64_t bytes) {
    const auto size = static_cast<unsigned>(bytes);
    llvm::Type* type = ir.getIntNTy(8 * std::min(size, 4U));
    if (size > 4) type = llvm::FixedVectorType::get(type, size / 4);
    llvm::Value* value = nullptr;
    if (auto* transfer = llvm::dyn_cast<llvm::MemTransferInst>(&copy)) {
        value =
            ir.CreateAlignedLoad(type, ir.CreatePtrAdd(transfer->getRawSource(), offset), llvm::Align(bytes));
    } else {
        value = ir.CreateVectorSplat(size, llvm::cast<llvm::MemSetInst>(copy).getValue());
    }
    ir.CreateAlignedStore(ir.CreateBitCast(value, type), ir.CreatePtrAdd(copy.getRawDest(), offset),
                          llvm::Align(bytes));
}

void expand_block_copy(llvm::MemIntrinsic& copy) {
    constexpr std::uint64_t most_unrolled_pieces = 32;
    const auto* length = llvm::dyn_cast<llvm::ConstantInt>(copy.getLength());
    std::uint64_t piece = length != nullptr ? llvm::MinAlign(length->getZExtValue(), widest_access) : 1;
    piece = std::min(piece, copy.getDestAlign().valueOrOne().value());
    if (const auto* transfer = llvm::dyn_cast<llvm::MemTransferInst>(&copy)) {
        piece = std::min(piece, transfer->getSourceAlign().valueOrOne().value());
    }

    llvm::IRBuilder<> ir(&copy);
    if (length != nullptr && length->getZExtValue() / piece <= most_unrolled_pieces) {
        for (std::uint64_t at = 0; at < length->getZExtValue(); at += piece)
            copy_piece(ir, copy, ir.getInt64(at), piece);
    } else {
        llvm::Value* step = llvm::ConstantInt::get(copy.getLength()->getType(), piece);
        llvm::Value* pieces = ir.CreateUDiv(copy.getLength(), step);
        llvm::Instruction* guarded =
            llvm::SplitBlockAndInsertIfThen(ir.CreateIsNotNull(pieces), &copy, false);
        const auto [body, index] = llvm::SplitBlockAndInsertSimpleForLoop(pieces, guarded);
        ir.SetInsertPoint(body);
        ir.SetCurrentDebugLocation(copy.getDebugLoc());
        copy_piece(ir, copy, ir.CreateMul(index, step), piece);
    }
    copy.eraseFromParent();
}

}  // namespace

void isolate_kernel(Module& module) {
    for (llvm::Function& function : *module.ir) {
        if (function.isDeclaration()) continue;
        function.removeFnAttr(llvm::Attribute::OptimizeNone);
        function.removeFnAttr(llvm::Attribute::NoInline);
        function.setLinkage(&function == module.kernel ? llvm::GlobalValue::ExternalLinkage
                                                       : llvm::GlobalValue::InternalLinkage);
        if (&function != module.kernel) function.addFnAttr(llvm::Attribute::AlwaysInline);
    }
    for (llvm::GlobalVariable& variable : module.ir->globals()) {
        if (variable.getAddressSpace() != local_space) continue;
        // LLVM would otherwise take a variable that one work-item stores and the others read for a private
        // one.
        variable.setLinkage(llvm::GlobalValue::ExternalLinkage);
        variable.setInitializer(nullptr);
    }
}

void expand_calls(llvm::Module& module, const Target& target) {
    std::vector<llvm::CallInst*> calls;
    for (llvm::Function& function : module) llvm::append_range(calls, all_of_kind<llvm::CallInst>(function));
    for (llvm::CallInst* call : calls) {
        const llvm::Function* callee = call->getCalledFunction();
        if (call->isInlineAsm() && target.vendor == Vendor::nvidia) {
            ptx::expand_inline_ptx(*call, target.warp_size);
        } else if (callee != nullptr && callee->isDeclaration()) {
            opencl::expand_builtin(*call, target.warp_size);
        } else {
            call->removeFnAttr(llvm::Attribute::NoInline);
        }
    }
}

void expose_facts(llvm::Function& kernel, const Signature& signature) {
    copy_struct_parameters(kernel);
    store_only_assigned_lanes(kernel);
    drop_private_volatility<llvm::LoadInst>(kernel);
    drop_private_volatility<llvm::StoreInst>(kernel);
    if (signature.required_local) fold_required_size(kernel, *signature.required_local);
}

void expand_block_copies(llvm::Function& kernel) {
    for (llvm::MemIntrinsic* copy : all_of_kind<llvm::MemIntrinsic>(kernel)) expand_block_copy(*copy);
}

}  // namespace perfcast::frontend
