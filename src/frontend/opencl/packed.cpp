// Arithmetic on the parts of a word: cl_khr_integer_dot_product, and AMD's media operations.
#include "frontend/opencl/builtin.hpp"

namespace perfcast::frontend::opencl {
namespace {

using llvm::Value;
namespace id = llvm::Intrinsic;

Value* like(Value* value, std::uint64_t number) {
    return llvm::ConstantInt::get(value->getType(), number);
}

Value* part_of(const Builtin& f, Value* word, unsigned index, unsigned bits = 8) {
    return f.ir.CreateAnd(f.ir.CreateLShr(word, std::uint64_t{index} * bits), llvm::maxUIntN(bits));
}

Value* distance(const Builtin& f, Value* a, Value* b) {
    Value* larger = f.ir.CreateBinaryIntrinsic(id::umax, a, b);
    return f.ir.CreateSub(larger, f.ir.CreateBinaryIntrinsic(id::umin, a, b));
}

/// The sum of the absolute differences of the parts. With `is_masked`, a zero part of `b` counts for nothing.
Value* differences(const Builtin& f, Value* a, Value* b, unsigned bits = 8, bool is_masked = false) {
    Value* sum = like(a, 0);
    for (unsigned i = 0; i < 32 / bits; ++i) {
        Value* second = part_of(f, b, i, bits);
        Value* each = distance(f, part_of(f, a, i, bits), second);
        sum = f.ir.CreateAdd(
            sum, is_masked ? f.ir.CreateSelect(f.ir.CreateIsNull(second), like(a, 0), each) : each);
    }
    return sum;
}

template <unsigned bits, bool is_masked = false>
Value* add_differences(const Builtin& f) {
    return f.ir.CreateAdd(f[2], differences(f, f[0], f[1], bits, is_masked));
}

/// Four sums of 16 bits, of windows that start a byte apart.
template <bool is_masked>
Value* sliding_differences(const Builtin& f) {
    Value* all = like(f[2], 0);
    for (unsigned i = 0; i < 4; ++i) {
        Value* window = f.ir.CreateTrunc(f.ir.CreateLShr(f[0], std::uint64_t{8} * i), f[1]->getType());
        Value* sum = f.ir.CreateZExt(differences(f, window, f[1], 8, is_masked), f.type());
        sum = part_of(f, f.ir.CreateAdd(sum, part_of(f, f[2], i, 16)), 0, 16);
        all = f.ir.CreateOr(all, f.ir.CreateShl(sum, std::uint64_t{16} * i));
    }
    return all;
}

Value* average_bytes(const Builtin& f) {
    Value* all = like(f[0], 0);
    for (unsigned i = 0; i < 4; ++i) {
        Value* sum = part_of(f, f[2], 8 * i, 1);
        for (const unsigned operand : {0U, 1U}) sum = f.ir.CreateAdd(sum, part_of(f, f[operand], i));
        all = f.ir.CreateOr(all, f.ir.CreateShl(f.ir.CreateLShr(sum, 1), std::uint64_t{8} * i));
    }
    return all;
}

Value* pack_bytes(const Builtin& f) {
    Value* all = f.ir.getInt32(0);
    for (unsigned i = 0; i < 4; ++i) {
        Value* whole = f.ir.rounding("rint", f.ir.CreateExtractElement(f[0], i));
        Value* byte = f.ir.CreateIntrinsic(id::fptoui_sat, {f.ir.getInt8Ty(), whole->getType()}, {whole});
        all = f.ir.CreateOr(all, f.ir.CreateShl(f.ir.CreateZExt(byte, f.type()), std::uint64_t{8} * i));
    }
    return all;
}

Value* unpack_byte(const Builtin& f) {
    return f.ir.CreateUIToFP(part_of(f, f[0], static_cast<unsigned>(f.name.back() - '0')), f.type());
}

Value* low_mask(const Builtin& f, Value* width) {
    return f.ir.CreateSub(f.ir.CreateShl(like(width, 1), f.ir.CreateAnd(width, 31)), like(width, 1));
}

Value* extract_field(const Builtin& f) {
    Value* offset = f.ir.CreateAnd(f[1], 31);
    Value* mask = low_mask(f, f[2]);
    if (!f.first.is_signed) return f.ir.CreateAnd(f.ir.CreateLShr(f[0], offset), mask);
    Value* field = f.ir.CreateAnd(f.ir.CreateAShr(f[0], offset), mask);
    Value* sign = f.ir.CreateXor(mask, f.ir.CreateLShr(mask, 1));
    return f.ir.CreateSub(f.ir.CreateXor(field, sign), sign);
}

Value* extreme(const Builtin& f, bool is_largest, Value* a, Value* b) {
    if (f.first.is_floating) return f.ir.math(is_largest ? "maxnum" : "minnum", a, b);
    if (f.first.is_signed) return f.ir.CreateBinaryIntrinsic(is_largest ? id::smax : id::smin, a, b);
    return f.ir.CreateBinaryIntrinsic(is_largest ? id::umax : id::umin, a, b);
}

Value* median(const Builtin& f) {
    Value* lower = extreme(f, false, f[0], f[1]);
    return extreme(f, true, lower, extreme(f, false, extreme(f, true, f[0], f[1]), f[2]));
}

constexpr auto media_builtins = std::to_array<NamedExpander>({
    {"amd_bitalign",
     [](const Builtin& f) -> Value* {
         return f.ir.CreateIntrinsic(id::fshr, {f.type()}, {f[0], f[1], f[2]});
     }},
    {"amd_bytealign",
     [](const Builtin& f) -> Value* {
         return f.ir.CreateIntrinsic(id::fshr, {f.type()}, {f[0], f[1], f.ir.CreateShl(f[2], 3)});
     }},
    {"amd_pack", pack_bytes},
    {"amd_unpack0", unpack_byte},
    {"amd_unpack1", unpack_byte},
    {"amd_unpack2", unpack_byte},
    {"amd_unpack3", unpack_byte},
    {"amd_lerp", average_bytes},
    {"amd_sad", add_differences<8>},
    {"amd_msad", add_differences<8, true>},
    {"amd_sadw", add_differences<16>},
    {"amd_sadd", add_differences<32>},
    {"amd_sadhi",
     [](const Builtin& f) { return f.ir.CreateAdd(f[2], f.ir.CreateShl(differences(f, f[0], f[1]), 16)); }},
    {"amd_sad4",
     [](const Builtin& f) {
         Value* each = differences(f, f[0], f[1]);
         Value* sum = f[2];
         for (unsigned i = 0; i < 4; ++i) sum = f.ir.CreateAdd(sum, f.ir.CreateExtractElement(each, i));
         return sum;
     }},
    {"amd_qsad", sliding_differences<false>},
    {"amd_mqsad", sliding_differences<true>},
    {"amd_bfe", extract_field},
    {"amd_bfm",
     [](const Builtin& f) {
         Value* mask = low_mask(f, f[0]);
         return f.ir.CreateShl(mask, f.ir.CreateAnd(f[1], 31));
     }},
    {"amd_min3", [](const Builtin& f) { return extreme(f, false, extreme(f, false, f[0], f[1]), f[2]); }},
    {"amd_max3", [](const Builtin& f) { return extreme(f, true, extreme(f, true, f[0], f[1]), f[2]); }},
    {"amd_median3", median},
});

/// Of the two factors. A packed form spells them out, and a vector's are in the mangled name.
std::array<bool, 2> signs_of(const Builtin& f) {
    constexpr std::string_view packed = "packed_";
    if (const std::size_t at = f.name.find(packed); at != std::string_view::npos)
        return {f.name[at + packed.size()] == 's', f.name[at + packed.size() + 1] == 's'};
    const bool is_same = f.call.getCalledFunction()->getName().contains("S_");
    return {f.first.is_signed, f.first.is_signed == is_same};
}

}  // namespace

Value* integer_dot(const Builtin& f) {
    const std::array<bool, 2> is_signed = signs_of(f);
    Value* sum = f.ir.getInt32(0);
    for (unsigned i = 0; i < 4; ++i) {
        std::array<Value*, 2> factors{};
        for (const unsigned side : {0U, 1U}) {
            Value* byte =
                f[side]->getType()->isVectorTy()
                    ? f.ir.CreateExtractElement(f[side], i)
                    : f.ir.CreateTrunc(f.ir.CreateLShr(f[side], std::uint64_t{8} * i), f.ir.getInt8Ty());
            factors.at(side) = f.ir.CreateIntCast(byte, f.type(), is_signed.at(side));
        }
        sum = f.ir.CreateAdd(sum, f.ir.CreateMul(factors[0], factors[1]));
    }
    if (f.call.arg_size() == 2) return sum;
    return f.ir.CreateBinaryIntrinsic(is_signed[0] || is_signed[1] ? id::sadd_sat : id::uadd_sat, sum, f[2]);
}

Expander find_packed_builtin(std::string_view name) {
    if (name.starts_with("dot_4x8packed_") || name.starts_with("dot_acc_sat")) return integer_dot;
    return find_in(media_builtins, name);
}

}  // namespace perfcast::frontend::opencl
