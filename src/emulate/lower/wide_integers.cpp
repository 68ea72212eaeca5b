// Lowers integers of more than one word, which come from high products and from LLVM's own rewrites.
#include "emulate/lower/builder.hpp"

namespace perfcast::emulate {
namespace {

using llvm::Instruction;

/// One integer of a possibly longer vector.
struct Wide {
    Regs words;
    Leaves leaves;
};

Wide element_of(Builder& b, const llvm::Value* value, std::size_t lane) {
    const Leaves leaves = leaves_of(value->getType()->getScalarType(), b.layout());
    const Regs all = b.regs(value);
    return {.words = Regs(llvm::ArrayRef(all).slice(lane * leaves.size(), leaves.size())), .leaves = leaves};
}

/// The words of shape `to` that start at bit `start` of `value`, extended with its sign or with zeros.
Regs shifted(Builder& b, Wide value, std::int64_t start, const Leaves& to, bool is_signed) {
    if (is_signed) {
        const Reg top = b.resize(value.words.back(), value.leaves.back().bits, 64, true);
        value.words.append(to.size(), b.emit(Opcode::signed_shift_right, 64, {top, b.constant(63)}));
        value.leaves.append(to.size(), {.bits = 64});
    }
    Regs result;
    for (const Leaf& leaf : to)
        result.push_back(b.bit_field(value.words, value.leaves,
                                     start + static_cast<std::int64_t>(8 * leaf.offset), leaf.bits));
    return result;
}

std::optional<Regs> two_word_arithmetic(Builder& b, unsigned opcode, const Wide& left, const Wide& right) {
    if (left.words.size() != 2) return std::nullopt;
    const Regs& x = left.words;
    const Regs& y = right.words;
    const unsigned top = left.leaves[1].bits;
    if (opcode == Instruction::Mul) {
        const Reg cross =
            b.emit(Opcode::multiply_add, 64, {x[0], y[1], b.emit(Opcode::multiply_high, 64, {x[0], y[0]})});
        return Regs{b.emit(Opcode::multiply, 64, {x[0], y[0]}),
                    b.emit(Opcode::multiply_add, top, {x[1], y[0], cross})};
    }
    const Opcode step = opcode == Instruction::Add ? Opcode::add : Opcode::subtract;
    const Reg low = b.emit(step, 64, {x[0], y[0]});
    const Reg carry = step == Opcode::add ? b.compare(Relation::less, 64, low, x[0])
                                          : b.compare(Relation::less, 64, x[0], y[0]);
    return Regs{low, b.emit(step, top, {b.emit(step, top, {x[1], y[1]}), carry})};
}

Regs word_by_word(Builder& b, Opcode code, const Wide& left, const Wide& right) {
    Regs result;
    for (std::size_t i = 0; i < left.words.size(); ++i)
        result.push_back(b.emit(code, left.leaves[i].bits, {left.words[i], right.words[i]}));
    return result;
}

std::optional<Regs> lower_element(Builder& b, const Instruction& instruction, std::size_t lane) {
    const llvm::Value* last = instruction.getOperand(instruction.getNumOperands() - 1);
    const Wide x = element_of(b, instruction.getOperand(0), lane);
    const Wide y = element_of(b, last, lane);
    const Leaves to = leaves_of(instruction.getType()->getScalarType(), b.layout());
    const unsigned opcode = instruction.getOpcode();
    switch (opcode) {
    case Instruction::Trunc:
    case Instruction::ZExt:
    case Instruction::SExt: return shifted(b, x, 0, to, opcode == Instruction::SExt);
    case Instruction::And: return word_by_word(b, Opcode::bit_and, x, y);
    case Instruction::Or: return word_by_word(b, Opcode::bit_or, x, y);
    case Instruction::Xor: return word_by_word(b, Opcode::bit_xor, x, y);
    case Instruction::Add:
    case Instruction::Sub:
    case Instruction::Mul: return two_word_arithmetic(b, opcode, x, y);
    case Instruction::ICmp:
        return Regs{lower_comparison(b, llvm::cast<llvm::CmpInst>(instruction).getPredicate(), x.words,
                                     y.words, x.leaves)};
    default: break;
    }
    if (!instruction.isShift() || !llvm::isa<llvm::Constant>(last)) return std::nullopt;
    const auto amount = static_cast<std::int64_t>(
        b.objects().evaluate(llvm::cast<llvm::Constant>(last))[lane * to.size()] & 0xFFFFU);
    return shifted(b, x, opcode == Instruction::Shl ? -amount : amount, to, opcode == Instruction::AShr);
}

}  // namespace

Reg lower_comparison(Builder& builder, llvm::CmpInst::Predicate predicate, const Regs& left,
                     const Regs& right, const Leaves& leaves) {
    using Compare = llvm::ICmpInst;
    if (Compare::isGT(predicate) || Compare::isGE(predicate)) {
        // NOLINTNEXTLINE(readability-suspicious-call-argument): swapped with the predicate.
        return lower_comparison(builder, Compare::getSwappedPredicate(predicate), right, left, leaves);
    }
    // Each higher word overrules those below it where it differs. Only the highest has a sign.
    Reg result = no_reg;
    for (std::size_t i = 0; i < leaves.size(); ++i) {
        const bool is_signed = Compare::isSigned(predicate) && i + 1 == leaves.size();
        Relation relation = predicate == Compare::ICMP_EQ ? Relation::equal : Relation::not_equal;
        if (Compare::isLT(predicate)) relation = is_signed ? Relation::signed_less : Relation::less;
        if (Compare::isLE(predicate))
            relation = is_signed ? Relation::signed_less_equal : Relation::less_equal;
        const Reg own = builder.compare(relation, leaves[i].bits, left[i], right[i]);
        result =
            i == 0 ? own
                   : builder.select(1, builder.compare(Relation::equal, 64, left[i], right[i]), result, own);
    }
    return result;
}

Regs lower_wide_integer(Builder& builder, const Instruction& instruction) {
    const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(instruction.getType());
    Regs result;
    for (std::size_t lane = 0; lane < (vector != nullptr ? vector->getNumElements() : 1); ++lane) {
        const auto words = lower_element(builder, instruction, lane);
        if (!words)
            return builder.unknown(instruction,
                                   std::string(instruction.getOpcodeName()) + " on integers of over 64 bits");
        result.append(*words);
    }
    return result;
}

}  // namespace perfcast::emulate
