// The buffers, variables and arrays of a kernel, and which of them a pointer can reach.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/Function.h>

#include "emulate/program.hpp"

namespace perfcast::emulate {

class ObjectTable {
public:
    /// Fills `program.objects`.
    ObjectTable(const llvm::Function& kernel, Program& program);

    /// The address of an argument, variable or alloca that is an object.
    [[nodiscard]] std::optional<Word> base_of(const llvm::Value* value) const;

    /// The words of a constant, leaf by leaf.
    [[nodiscard]] llvm::SmallVector<Word, 4> evaluate(const llvm::Constant* constant) const;

    /// Never empty.
    [[nodiscard]] std::vector<Index> reached_by(const llvm::Value* pointer) const;
    [[nodiscard]] AddressSpace space_of(const llvm::Value* pointer) const;

private:
    void add(const llvm::Value& value, Object object);
    void add_parameter(const llvm::Argument& argument);
    void write_initial(const llvm::Constant* constant, Object& object) const;
    [[nodiscard]] Word evaluate_expression(const llvm::Constant* constant) const;

    const llvm::DataLayout* layout_;
    Program* program_;
    llvm::DenseMap<const llvm::Value*, Index> indices_;
};

}  // namespace perfcast::emulate
