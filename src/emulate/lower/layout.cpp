#include "emulate/lower/layout.hpp"

#include <llvm/IR/DerivedTypes.h>

namespace perfcast::emulate {
namespace {

void collect(llvm::Type* type, const llvm::DataLayout& layout, std::uint64_t offset, Leaves& leaves) {
    if (auto* record = llvm::dyn_cast<llvm::StructType>(type)) {
        for (unsigned i = 0; i < record->getNumElements(); ++i) {
            collect(record->getElementType(i), layout,
                    offset + layout.getStructLayout(record)->getElementOffset(i), leaves);
        }
    } else if (type->isArrayTy() || type->isVectorTy()) {
        llvm::Type* element = type->getContainedType(0);
        const std::uint64_t count = type->isArrayTy()
                                        ? type->getArrayNumElements()
                                        : llvm::cast<llvm::FixedVectorType>(type)->getNumElements();
        for (std::uint64_t i = 0; i < count; ++i)
            collect(element, layout, offset + (i * layout.getTypeAllocSize(element)), leaves);
    } else if (type->isSized()) {
        const auto bits = static_cast<unsigned>(layout.getTypeSizeInBits(type));
        for (unsigned done = 0; done < bits; done += 64) {
            leaves.push_back({.bits = std::min(bits - done, 64U),
                              .offset = offset + (done / 8),
                              .is_floating = type->isFloatingPointTy()});
        }
    }
}

}  // namespace

Leaves leaves_of(llvm::Type* type, const llvm::DataLayout& layout) {
    Leaves leaves;
    collect(type, layout, 0, leaves);
    return leaves;
}

std::size_t first_leaf(llvm::Type* type, llvm::ArrayRef<unsigned> indices, const llvm::DataLayout& layout) {
    std::size_t first = 0;
    for (const unsigned index : indices) {
        if (type->isArrayTy()) {
            type = type->getArrayElementType();
            first += index * leaves_of(type, layout).size();
            continue;
        }
        for (unsigned i = 0; i < index; ++i) first += leaves_of(type->getStructElementType(i), layout).size();
        type = type->getStructElementType(index);
    }
    return first;
}

}  // namespace perfcast::emulate
