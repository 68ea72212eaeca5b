// The integer functions, and min, max and clamp, which take floats too.
#include "frontend/opencl/builtin.hpp"

namespace perfcast::frontend::opencl {
namespace {

using llvm::Value;
namespace id = llvm::Intrinsic;

Value* by_sign(const Builtin& f, id::ID if_signed, id::ID if_unsigned, Value* a, Value* b) {
    return f.ir.CreateBinaryIntrinsic(f.first.is_signed ? if_signed : if_unsigned, a, b);
}

Value* smaller(const Builtin& f, Value* a, Value* b) {
    return f.first.is_floating ? f.ir.math("minnum", a, b) : by_sign(f, id::smin, id::umin, a, b);
}

Value* larger(const Builtin& f, Value* a, Value* b) {
    return f.first.is_floating ? f.ir.math("maxnum", a, b) : by_sign(f, id::smax, id::umax, a, b);
}

Value* halve(const Builtin& f, Value* value) {
    return f.first.is_signed ? f.ir.CreateAShr(value, 1) : f.ir.CreateLShr(value, 1);
}

Value* saturating_multiply_add(const Builtin& f) {
    const bool is_signed = f.first.is_signed;
    llvm::Type* wide = f.type()->getExtendedType();
    const auto extend = [&](Value* value) { return f.ir.CreateIntCast(value, wide, is_signed); };
    const auto limit = [&](const llvm::APInt& value) {
        return extend(llvm::ConstantInt::get(f.type(), value));
    };
    const unsigned bits = f.first.bits;

    Value* exact = f.ir.CreateAdd(f.ir.CreateMul(extend(f[0]), extend(f[1])), extend(f[2]));
    if (is_signed) exact = larger(f, exact, limit(llvm::APInt::getSignedMinValue(bits)));
    exact = smaller(f, exact,
                    limit(is_signed ? llvm::APInt::getSignedMaxValue(bits) : llvm::APInt::getMaxValue(bits)));
    return f.ir.CreateTrunc(exact, f.type());
}

Value* upsample(const Builtin& f) {
    Value* high = f.ir.CreateShl(f.ir.CreateZExt(f[0], f.type()), f.first.bits);
    return f.ir.CreateOr(high, f.ir.CreateZExt(f[1], f.type()));
}

template <id::ID intrinsic>
Value* defined_for_all(const Builtin& f) {
    return f.ir.CreateBinaryIntrinsic(intrinsic, f[0], f.ir.getFalse());
}

// The 24-bit products are undefined for wider operands, so a full multiply serves.
Value* product24(const Builtin& f) {
    return f.ir.CreateMul(f[0], f[1]);
}

constexpr auto integer_builtins = std::to_array<NamedExpander>({
    {"min", [](const Builtin& f) { return smaller(f, f[0], f.wide(1)); }},
    {"max", [](const Builtin& f) { return larger(f, f[0], f.wide(1)); }},
    {"clamp", [](const Builtin& f) { return smaller(f, larger(f, f[0], f.wide(1)), f.wide(2)); }},
    {"abs", [](const Builtin& f) { return f.first.is_signed ? defined_for_all<id::abs>(f) : f[0]; }},
    {"abs_diff",
     [](const Builtin& f) { return f.ir.CreateSub(larger(f, f[0], f[1]), smaller(f, f[0], f[1])); }},
    {"add_sat", [](const Builtin& f) { return by_sign(f, id::sadd_sat, id::uadd_sat, f[0], f[1]); }},
    {"sub_sat", [](const Builtin& f) { return by_sign(f, id::ssub_sat, id::usub_sat, f[0], f[1]); }},
    {"hadd",
     [](const Builtin& f) {
         return f.ir.CreateAdd(f.ir.CreateAnd(f[0], f[1]), halve(f, f.ir.CreateXor(f[0], f[1])));
     }},
    {"rhadd",
     [](const Builtin& f) {
         return f.ir.CreateSub(f.ir.CreateOr(f[0], f[1]), halve(f, f.ir.CreateXor(f[0], f[1])));
     }},
    {"clz", defined_for_all<id::ctlz>},
    {"ctz", defined_for_all<id::cttz>},
    {"popcount", [](const Builtin& f) -> Value* { return f.ir.CreateUnaryIntrinsic(id::ctpop, f[0]); }},
    {"bit_reverse",
     [](const Builtin& f) -> Value* { return f.ir.CreateUnaryIntrinsic(id::bitreverse, f[0]); }},
    {"rotate",
     [](const Builtin& f) -> Value* {
         return f.ir.CreateIntrinsic(id::fshl, {f.type()}, {f[0], f[0], f[1]});
     }},
    {"mul_hi", [](const Builtin& f) { return f.ir.multiply_high(f[0], f[1], f.first.is_signed); }},
    {"mad_hi",
     [](const Builtin& f) {
         return f.ir.CreateAdd(f.ir.multiply_high(f[0], f[1], f.first.is_signed), f[2]);
     }},
    {"mad_sat", saturating_multiply_add},
    {"mul24", product24},
    {"mad24", [](const Builtin& f) { return f.ir.CreateAdd(product24(f), f[2]); }},
    {"upsample", upsample},
});

}  // namespace

Expander find_integer_builtin(std::string_view name) {
    return find_in(integer_builtins, name);
}

}  // namespace perfcast::frontend::opencl
