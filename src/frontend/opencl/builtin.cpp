#include "frontend/opencl/builtin.hpp"

#include "frontend/module.hpp"

namespace perfcast::frontend::opencl {
namespace {

/// Takes a length and that many characters off the front of `text`.
std::string_view take_name(llvm::StringRef& text) {
    std::size_t length = 0;
    if (text.consumeInteger(10, length)) return {};
    const std::string_view name = text.take_front(length);
    text = text.substr(length);
    return name;
}

FirstParameter read_first_parameter(llvm::StringRef mangled) {
    FirstParameter parameter;
    while (!mangled.empty() && llvm::StringRef("PKVrU").contains(mangled.front())) {
        const bool is_named_qualifier = mangled.front() == 'U';
        mangled = mangled.drop_front();
        if (is_named_qualifier) take_name(mangled);
    }
    if (mangled.consume_front("Dv")) {
        mangled.consumeInteger(10, parameter.lanes);
        mangled.consume_front("_");
    }
    parameter.opaque_name = take_name(mangled);
    if (!parameter.opaque_name.empty() || mangled.empty()) return parameter;

    // "Dh" is half. The letters go up in width, four to a row.
    const char letter = mangled.front();
    if (const auto at = std::string_view("csilhtjm.Dfd").find(letter); at != std::string_view::npos) {
        parameter.bits = 8U << (at % 4);
        parameter.is_signed = at < 4;
        parameter.is_floating = at >= 8;
    }
    return parameter;
}

Expander find_builtin(std::string_view name) {
    for (const auto family :
         {find_work_item_builtin, find_integer_builtin, find_packed_builtin, find_vector_builtin,
          find_math_builtin, find_conversion_builtin, find_memory_builtin, find_atomic_builtin,
          find_collective_builtin, find_image_builtin}) {
        if (const Expander expand = family(name)) return expand;
    }
    return nullptr;
}

}  // namespace

void expand_builtin(llvm::CallInst& call, unsigned warp_size) {
    llvm::StringRef rest = call.getCalledFunction()->getName();
    // A plain name is a user's own undefined function, whatever it is called, unless Clang made the call.
    const bool is_mangled = rest.consume_front("_Z");
    if (!is_mangled && !rest.starts_with("__") && !rest.ends_with("printf")) return;
    const std::string_view name = is_mangled ? take_name(rest) : std::string_view(rest);
    // Only Clang's own declarations are sure to have the parameters that an expansion takes.
    const bool is_users = call.getCalledFunction()->hasFnAttribute(declared_by_user);
    const Expander expand = is_users ? find_work_item_builtin(name) : find_builtin(name);
    if (expand == nullptr) return;

    GpuBuilder ir(&call, warp_size);
    if (llvm::isa<llvm::FPMathOperator>(call)) ir.setFastMathFlags(call.getFastMathFlags());
    ir.setDefaultFPMathTag(call.getMetadata(llvm::LLVMContext::MD_fpmath));
    const FirstParameter first = is_mangled ? read_first_parameter(rest) : FirstParameter{};
    llvm::Value* result = expand({.ir = ir, .call = call, .name = name, .first = first});
    if (!call.getType()->isVoidTy()) call.replaceAllUsesWith(result);
    call.eraseFromParent();
}

}  // namespace perfcast::frontend::opencl
