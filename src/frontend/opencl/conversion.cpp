// convert_TYPE, with saturation and rounding modes.
#include "frontend/opencl/builtin.hpp"

namespace perfcast::frontend::opencl {
namespace {

using llvm::Value;
namespace id = llvm::Intrinsic;

Value* float_to_integer(const Builtin& f, bool to_signed) {
    Value* value = f[0];
    if (f.name.ends_with("_rte")) value = f.ir.rounding("rint", value);
    if (f.name.ends_with("_rtp")) value = f.ir.rounding("ceil", value);
    if (f.name.ends_with("_rtn")) value = f.ir.rounding("floor", value);
    // GPUs saturate whether or not they are asked to.
    return f.ir.CreateIntrinsic(to_signed ? id::fptosi_sat : id::fptoui_sat, {f.type(), value->getType()},
                                {value});
}

Value* clamp_to_result(const Builtin& f, bool to_signed) {
    const unsigned from_bits = f.first.bits;
    const unsigned to_bits = f.type()->getScalarSizeInBits();
    const auto constant = [&](const llvm::APInt& value) {
        return llvm::ConstantInt::get(f[0]->getType(), value);
    };

    Value* value = f[0];
    if (f.first.is_signed && !to_signed) {
        value = f.ir.CreateBinaryIntrinsic(id::smax, value, constant(llvm::APInt::getZero(from_bits)));
    } else if (f.first.is_signed && to_bits < from_bits) {
        value = f.ir.CreateBinaryIntrinsic(id::smax, value,
                                           constant(llvm::APInt::getSignedMinValue(to_bits).sext(from_bits)));
    }
    const unsigned magnitude_bits = to_bits - (to_signed ? 1 : 0);
    if (magnitude_bits >= from_bits - (f.first.is_signed ? 1 : 0)) return value;
    return f.ir.CreateBinaryIntrinsic(f.first.is_signed ? id::smin : id::umin, value,
                                      constant(llvm::APInt::getLowBitsSet(from_bits, magnitude_bits)));
}

Value* convert(const Builtin& f) {
    const bool to_signed = !f.name.starts_with("convert_u");
    if (f.type()->isFPOrFPVectorTy()) return f.ir.to_float(f[0], f.type(), f.first.is_signed, f.rounding());
    if (f.first.is_floating) return float_to_integer(f, to_signed);
    const bool saturates = f.name.find("_sat") != std::string_view::npos;
    return f.ir.CreateIntCast(saturates ? clamp_to_result(f, to_signed) : f[0], f.type(), f.first.is_signed);
}

}  // namespace

Expander find_conversion_builtin(std::string_view name) {
    return name.starts_with("convert_") ? convert : nullptr;
}

}  // namespace perfcast::frontend::opencl
