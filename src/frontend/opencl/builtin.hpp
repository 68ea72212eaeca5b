// A call to an OpenCL built-in, and the families that know how to replace one with IR.
#pragma once

#include <algorithm>
#include <span>
#include <string_view>

#include "frontend/intrinsics.hpp"

namespace perfcast::frontend::opencl {

/// What IR types lose and only the mangled name keeps: the first parameter, behind any pointer.
struct FirstParameter {
    bool is_signed = false;
    unsigned bits = 0;
    unsigned lanes = 1;
    bool is_floating = false;
    std::string_view opaque_name;  ///< such as "ocl_image2d_ro"
};

struct Builtin {
    GpuBuilder& ir;
    llvm::CallInst& call;
    std::string_view name;
    FirstParameter first;

    llvm::Value* operator[](unsigned index) const { return call.getArgOperand(index); }
    [[nodiscard]] llvm::Type* type() const { return call.getType(); }

    /// An argument in the shape of the result, for the forms that mix vectors and scalars.
    [[nodiscard]] llvm::Value* wide(unsigned index) const { return ir.widen((*this)[index], type()); }

    /// What a suffix such as _rtz asks for.
    [[nodiscard]] Rounding rounding() const {
        if (name.ends_with("_rtz")) return Rounding::towards_zero;
        if (name.ends_with("_rtp")) return Rounding::up;
        return name.ends_with("_rtn") ? Rounding::down : Rounding::nearest;
    }

    /// A constant of the result's type.
    [[nodiscard]] llvm::Value* real(double value) const { return llvm::ConstantFP::get(type(), value); }
};

/// Emits a built-in's body and returns its result, which is ignored for one that returns void.
using Expander = llvm::Value* (*)(const Builtin&);

struct NamedExpander {
    std::string_view name;
    Expander expand;
};

inline Expander find_in(std::span<const NamedExpander> table, std::string_view name) {
    const auto found = std::ranges::find(table, name, &NamedExpander::name);
    return found == table.end() ? nullptr : found->expand;
}

// Each family returns null for a name that is not its own.
Expander find_work_item_builtin(std::string_view name);
Expander find_math_builtin(std::string_view name);
Expander find_integer_builtin(std::string_view name);
Expander find_packed_builtin(std::string_view name);
Expander find_vector_builtin(std::string_view name);
Expander find_conversion_builtin(std::string_view name);
Expander find_memory_builtin(std::string_view name);
Expander find_atomic_builtin(std::string_view name);
Expander find_collective_builtin(std::string_view name);
Expander find_image_builtin(std::string_view name);

/// Of cl_khr_integer_dot_product, on vectors of four bytes or on words.
llvm::Value* integer_dot(const Builtin& f);

/// The numbers that a call of the printf family prints.
std::vector<llvm::Value*> printed_values(const Builtin& f);

/// Replaces `call` where it is to a known built-in.
void expand_builtin(llvm::CallInst& call, unsigned warp_size);

}  // namespace perfcast::frontend::opencl
