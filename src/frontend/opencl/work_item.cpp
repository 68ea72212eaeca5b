// Ids, sizes, barriers and fences.
#include "frontend/module.hpp"
#include "frontend/opencl/builtin.hpp"

namespace perfcast::frontend::opencl {
namespace {

using llvm::Value;

/// The dimension need not be constant, and one past the third has a defined answer.
template <Query what, unsigned beyond>
Value* along(const Builtin& f) {
    if (const auto* dimension = llvm::dyn_cast<llvm::ConstantInt>(f[0]);
        dimension && dimension->getZExtValue() < 3) {
        return f.ir.query(what, static_cast<unsigned>(dimension->getZExtValue()));
    }
    Value* result = f.ir.getInt64(beyond);
    for (unsigned d = 0; d < 3; ++d) {
        result = f.ir.CreateSelect(f.ir.CreateICmpEQ(f[0], f.ir.getInt32(d)), f.ir.query(what, d), result);
    }
    return result;
}

bool is_offset(const Builtin& f) {
    return f.call.getModule()->getModuleFlag(has_offset) != nullptr;
}

Value* global_id(const Builtin& f) {
    Value* id = along<Query::global_id, 0>(f);
    return is_offset(f) ? f.ir.CreateNUWAdd(id, along<Query::global_offset, 0>(f)) : id;
}

Value* global_linear_id(const Builtin& f) {
    Value* id = f.ir.query(Query::global_id, 2);
    for (const unsigned d : {1U, 0U}) {
        id = f.ir.CreateAdd(f.ir.CreateMul(id, f.ir.query(Query::global_size, d)),
                            f.ir.query(Query::global_id, d));
    }
    return id;
}

Value* group_size(const Builtin& f) {
    return f.ir.CreateTrunc(f.ir.group_size(), f.type());
}

Value* sub_group_count(const Builtin& f) {
    const unsigned width = f.ir.warp_size();
    return f.ir.CreateUDiv(f.ir.CreateAdd(group_size(f), f.ir.getInt32(width - 1)), f.ir.getInt32(width));
}

Value* sub_group_size(const Builtin& f) {
    Value* width = f.ir.getInt32(f.ir.warp_size());
    Value* rest = f.ir.CreateSub(group_size(f), f.ir.CreateMul(f.ir.warp_id(), width));
    return f.ir.CreateBinaryIntrinsic(llvm::Intrinsic::umin, rest, width);
}

Value* group_barrier(const Builtin& f) {
    return f.ir.barrier(Scope::group);
}

Value* fence(const Builtin& f) {
    return f.ir.CreateFence(llvm::AtomicOrdering::AcquireRelease);
}

constexpr auto work_item_builtins = std::to_array<NamedExpander>({
    {"get_global_id", global_id},
    {"get_local_id", along<Query::local_id, 0>},
    {"get_group_id", along<Query::group_id, 0>},
    {"get_global_size", along<Query::global_size, 1>},
    {"get_local_size", along<Query::local_size, 1>},
    {"get_enqueued_local_size", along<Query::enqueued_local_size, 1>},
    {"get_num_groups", along<Query::group_count, 1>},
    {"get_global_offset",
     [](const Builtin& f) { return is_offset(f) ? along<Query::global_offset, 0>(f) : f.ir.getInt64(0); }},
    {"get_work_dim",
     [](const Builtin& f) { return f.ir.CreateTrunc(f.ir.query(Query::dimensions), f.type()); }},
    {"get_global_linear_id", global_linear_id},
    {"get_local_linear_id", [](const Builtin& f) { return f.ir.local_linear_id(); }},
    {"get_sub_group_size", sub_group_size},
    {"get_max_sub_group_size", [](const Builtin& f) -> Value* { return f.ir.getInt32(f.ir.warp_size()); }},
    {"get_num_sub_groups", sub_group_count},
    {"get_enqueued_num_sub_groups", sub_group_count},
    {"get_sub_group_id", [](const Builtin& f) { return f.ir.warp_id(); }},
    {"get_sub_group_local_id", [](const Builtin& f) { return f.ir.lane_id(); }},
    {"barrier", group_barrier},
    {"work_group_barrier", group_barrier},
    {"wait_group_events", group_barrier},
    {"sub_group_barrier", [](const Builtin& f) { return f.ir.barrier(Scope::warp); }},
    {"mem_fence", fence},
    {"read_mem_fence", fence},
    {"write_mem_fence", fence},
    {"atomic_work_item_fence", fence},
});

}  // namespace

Expander find_work_item_builtin(std::string_view name) {
    return find_in(work_item_builtins, name);
}

}  // namespace perfcast::frontend::opencl
