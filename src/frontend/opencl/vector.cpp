// The geometric, relational and shuffle functions.
#include "frontend/opencl/builtin.hpp"

namespace perfcast::frontend::opencl {
namespace {

using llvm::Value;
using Predicate = llvm::CmpInst::Predicate;

unsigned lane_count(const llvm::Type* type) {
    const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type);
    return vector != nullptr ? vector->getNumElements() : 1;
}

Value* lane(const Builtin& f, Value* value, unsigned index) {
    return value->getType()->isVectorTy() ? f.ir.CreateExtractElement(value, index) : value;
}

Value* dot(const Builtin& f, Value* a, Value* b) {
    if (!f.first.is_floating) return f.ir.unknown("dot on integers", Effect::result, f.type(), {f[0], f[1]});
    Value* sum = f.ir.CreateFMul(lane(f, a, 0), lane(f, b, 0));
    for (unsigned i = 1; i < lane_count(a->getType()); ++i) sum = f.ir.fma(lane(f, a, i), lane(f, b, i), sum);
    return sum;
}

Value* square_sum(const Builtin& f, Value* value) {
    if (f.name.starts_with("fast_")) f.ir.getFastMathFlags().setApproxFunc();
    return dot(f, value, value);
}

Value* length_of(const Builtin& f, Value* value) {
    return value->getType()->isVectorTy() ? f.ir.math("sqrt", square_sum(f, value))
                                          : f.ir.math("fabs", value);
}

Value* length(const Builtin& f) {
    return length_of(f, f[0]);
}

Value* distance(const Builtin& f) {
    return length_of(f, f.ir.CreateFSub(f[0], f[1]));
}

Value* normalize(const Builtin& f) {
    Value* squares = square_sum(f, f[0]);
    Value* zero = llvm::ConstantFP::getZero(squares->getType());
    Value* scale = f.ir.CreateSelect(f.ir.CreateFCmpOEQ(squares, zero), zero, f.ir.math("rsqrt", squares));
    return f.ir.CreateFMul(f[0], f.ir.widen(scale, f.type()));
}

Value* cross(const Builtin& f) {
    Value* result = f.real(0);
    for (unsigned i = 0; i < 3; ++i) {
        const unsigned j = (i + 1) % 3;
        const unsigned k = (i + 2) % 3;
        Value* against = f.ir.CreateFNeg(f.ir.CreateFMul(lane(f, f[0], k), lane(f, f[1], j)));
        result = f.ir.CreateInsertElement(result, f.ir.fma(lane(f, f[0], j), lane(f, f[1], k), against), i);
    }
    return result;
}

/// True is 1 in a scalar and all ones in a vector.
Value* truth(const Builtin& f, Value* condition) {
    return f.ir.CreateIntCast(condition, f.type(), f.type()->isVectorTy());
}

template <Predicate predicate>
Value* compare(const Builtin& f) {
    return truth(f, f.ir.CreateFCmp(predicate, f[0], f[1]));
}

template <llvm::FPClassTest classes>
Value* classify(const Builtin& f) {
    return truth(f, f.ir.createIsFPClass(f[0], classes));
}

Value* as_bits(const Builtin& f, Value* value) {
    llvm::Type* type = value->getType();
    return f.ir.CreateBitCast(value, type->getWithNewType(f.ir.getIntNTy(type->getScalarSizeInBits())));
}

template <llvm::Instruction::BinaryOps join>
Value* sign_bits(const Builtin& f) {
    Value* joined = lane(f, f[0], 0);
    for (unsigned i = 1; i < f.first.lanes; ++i) joined = f.ir.CreateBinOp(join, joined, lane(f, f[0], i));
    return truth(f, f.ir.CreateIsNeg(joined));
}

Value* select(const Builtin& f) {
    return f.ir.CreateSelect(f.type()->isVectorTy() ? f.ir.CreateIsNeg(f[2]) : f.ir.CreateIsNotNull(f[2]),
                             f[1], f[0]);
}

Value* bitselect(const Builtin& f) {
    Value* a = as_bits(f, f[0]);
    Value* changed = f.ir.CreateAnd(f.ir.CreateXor(a, as_bits(f, f[1])), as_bits(f, f[2]));
    return f.ir.CreateBitCast(f.ir.CreateXor(a, changed), f.type());
}

Value* shuffle(const Builtin& f) {
    const unsigned inputs = f.call.arg_size() - 1;
    const unsigned choices = f.first.lanes * inputs;
    Value* pool = inputs == 1 ? f[0]
                              : f.ir.CreateShuffleVector(
                                    f[0], f[1], llvm::to_vector(llvm::seq<int>(static_cast<int>(choices))));
    Value* result = llvm::PoisonValue::get(f.type());
    for (unsigned i = 0; i < lane_count(f.type()); ++i) {
        Value* choice = f.ir.CreateAnd(lane(f, f[inputs], i), choices - 1);
        result = f.ir.CreateInsertElement(result, f.ir.CreateExtractElement(pool, choice), i);
    }
    return result;
}

constexpr auto vector_builtins = std::to_array<NamedExpander>({
    {"dot", [](const Builtin& f) { return f.first.is_floating ? dot(f, f[0], f[1]) : integer_dot(f); }},
    {"cross", cross},
    {"length", length},
    {"fast_length", length},
    {"distance", distance},
    {"fast_distance", distance},
    {"normalize", normalize},
    {"fast_normalize", normalize},
    {"isequal", compare<Predicate::FCMP_OEQ>},
    {"isnotequal", compare<Predicate::FCMP_UNE>},
    {"isgreater", compare<Predicate::FCMP_OGT>},
    {"isgreaterequal", compare<Predicate::FCMP_OGE>},
    {"isless", compare<Predicate::FCMP_OLT>},
    {"islessequal", compare<Predicate::FCMP_OLE>},
    {"islessgreater", compare<Predicate::FCMP_ONE>},
    {"isordered", compare<Predicate::FCMP_ORD>},
    {"isunordered", compare<Predicate::FCMP_UNO>},
    {"isnan", classify<llvm::fcNan>},
    {"isinf", classify<llvm::fcInf>},
    {"isfinite", classify<llvm::fcFinite>},
    {"isnormal", classify<llvm::fcNormal>},
    {"signbit", [](const Builtin& f) { return truth(f, f.ir.CreateIsNeg(as_bits(f, f[0]))); }},
    {"any", sign_bits<llvm::Instruction::Or>},
    {"all", sign_bits<llvm::Instruction::And>},
    {"select", select},
    {"bitselect", bitselect},
    {"shuffle", shuffle},
    {"shuffle2", shuffle},
});

}  // namespace

Expander find_vector_builtin(std::string_view name) {
    return find_in(vector_builtins, name);
}

}  // namespace perfcast::frontend::opencl
