// How LLVM's types and constants come apart into scalars.
#pragma once

#include <llvm/ADT/SmallVector.h>
#include <llvm/IR/DataLayout.h>

#include "emulate/program.hpp"

namespace perfcast::emulate {

/// A scalar of a value. An integer wider than a word has several, lowest first.
struct Leaf {
    unsigned bits = 0;
    std::uint64_t offset = 0;  ///< in memory
    bool is_floating = false;

    [[nodiscard]] unsigned bytes() const { return (bits + 7) / 8; }
};

using Leaves = llvm::SmallVector<Leaf, 4>;
using Regs = llvm::SmallVector<Reg, 4>;

Leaves leaves_of(llvm::Type* type, const llvm::DataLayout& layout);

/// Which leaves of an aggregate the member at `indices` starts at.
std::size_t first_leaf(llvm::Type* type, llvm::ArrayRef<unsigned> indices, const llvm::DataLayout& layout);

}  // namespace perfcast::emulate
