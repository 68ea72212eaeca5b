// An alias analysis: pointers into different address spaces never meet.
#pragma once

#include <llvm/Analysis/AliasAnalysis.h>

#include "frontend/module.hpp"

namespace perfcast::frontend {

// NOLINTBEGIN(readability-identifier-naming,readability-convert-member-functions-to-static): LLVM's protocol.
struct AddressSpaceAliases : llvm::AnalysisInfoMixin<AddressSpaceAliases> {
    class Result : public llvm::AAResultBase {
    public:
        Result() = default;

        llvm::AliasResult alias(const llvm::MemoryLocation& a, const llvm::MemoryLocation& b,
                                llvm::AAQueryInfo& /*query*/, const llvm::Instruction* /*context*/) {
            const bool apart = space(a) != space(b) && space(a) != generic_space && space(b) != generic_space;
            return apart ? llvm::AliasResult::NoAlias : llvm::AliasResult::MayAlias;
        }

        llvm::ModRefInfo getModRefInfoMask(const llvm::MemoryLocation& place, llvm::AAQueryInfo& /*query*/,
                                           bool /*ignore_locals*/) {
            return space(place) == constant_space ? llvm::ModRefInfo::NoModRef : llvm::ModRefInfo::ModRef;
        }

        bool invalidate(llvm::Function& /*function*/, const llvm::PreservedAnalyses& /*preserved*/,
                        llvm::FunctionAnalysisManager::Invalidator& /*invalidator*/) {
            return false;
        }

        static unsigned space(const llvm::MemoryLocation& place) {
            return place.Ptr->getType()->getPointerAddressSpace();
        }
    };

    Result run(llvm::Function& /*function*/, llvm::FunctionAnalysisManager& /*analyses*/) { return {}; }

    static inline llvm::AnalysisKey Key;
};
// NOLINTEND(readability-identifier-naming,readability-convert-member-functions-to-static)

}  // namespace perfcast::frontend
