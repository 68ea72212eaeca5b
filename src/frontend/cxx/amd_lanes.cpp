#include "frontend/cxx/amd_lanes.hpp"

namespace perfcast::frontend::cxx {
namespace {

using llvm::Value;

unsigned immediate(const opencl::Builtin& f, unsigned index) {
    return static_cast<unsigned>(llvm::cast<llvm::ConstantInt>(f[index])->getZExtValue());
}

/// Two bits of `pattern` for each lane of a quad.
Value* within_quad(GpuBuilder& ir, Value* lane, unsigned pattern) {
    Value* chosen =
        ir.CreateAnd(ir.CreateLShr(ir.getInt32(pattern), ir.CreateShl(ir.CreateAnd(lane, 3), 1)), 3);
    return ir.CreateOr(ir.CreateAnd(lane, ~3U), chosen);
}

struct Sender {
    Value* lane = nullptr;
    Value* exists = nullptr;
};

/// Rows have 16 lanes.
Sender dpp_sender(GpuBuilder& ir, Value* lane, unsigned control) {
    const auto shifted = [&](int by, unsigned width, bool wraps) -> Sender {
        Value* place = ir.CreateAdd(ir.CreateAnd(lane, width - 1), ir.getInt32(static_cast<unsigned>(by)));
        return {ir.CreateOr(ir.CreateAnd(lane, ~(width - 1)), ir.CreateAnd(place, width - 1)),
                wraps ? ir.getTrue() : ir.CreateICmpULT(place, ir.getInt32(width))};
    };
    const auto last_before = [&](unsigned width) -> Sender {
        return {ir.CreateSub(ir.CreateAnd(lane, ~(width - 1)), ir.getInt32(1)),
                ir.CreateICmpUGE(lane, ir.getInt32(width))};
    };
    if (control <= 0xFF) return {within_quad(ir, lane, control), ir.getTrue()};
    const auto count = static_cast<int>(control & 0xFU);
    switch (control & ~0xFU) {
    case 0x100: return shifted(count, 16, false);
    case 0x110: return shifted(-count, 16, false);
    case 0x120: return shifted(-count, 16, true);
    case 0x130: return shifted(count < 8 ? 1 : -1, ir.warp_size(), (control & 4U) != 0);
    case 0x150: return {ir.CreateOr(ir.CreateAnd(lane, ~15U), control & 0xFU), ir.getTrue()};
    case 0x160: return {ir.CreateXor(lane, control & 0xFU), ir.getTrue()};
    default: break;
    }
    switch (control) {
    case 0x140: return {ir.CreateXor(lane, 15), ir.getTrue()};
    case 0x141: return {ir.CreateXor(lane, 7), ir.getTrue()};
    case 0x142: return last_before(16);
    case 0x143: return last_before(32);
    default: return {};
    }
}

}  // namespace

Value* swizzle(const opencl::Builtin& f) {
    GpuBuilder& ir = f.ir;
    const unsigned pattern = immediate(f, 1);
    if (pattern >= 0xC000) return nullptr;
    Value* lane = ir.lane_id();
    if (pattern >= 0x8000) return ir.shuffle(Scope::warp, f[0], within_quad(ir, lane, pattern & 0xFFU));
    // Masks of five bits each, for AND, OR and XOR within 32 lanes.
    Value* masked = ir.CreateOr(ir.CreateAnd(lane, (pattern & 31U) | 32U), (pattern >> 5U) & 31U);
    return ir.shuffle(Scope::warp, f[0], ir.CreateXor(masked, (pattern >> 10U) & 31U));
}

Value* move_between_lanes(const opencl::Builtin& f, unsigned first) {
    GpuBuilder& ir = f.ir;
    Value* lane = ir.lane_id();
    const Sender sender = dpp_sender(ir, lane, immediate(f, first + 1));
    if (sender.lane == nullptr) return nullptr;
    const auto is_enabled = [&](unsigned mask, unsigned shift) {
        Value* bit = ir.CreateAnd(ir.CreateLShr(lane, shift), 3);
        return mask == 0xF ? ir.getTrue()
                           : ir.CreateTrunc(ir.CreateLShr(ir.getInt32(mask), bit), ir.getInt1Ty());
    };
    Value* zero = llvm::Constant::getNullValue(f.type());
    Value* old = first > 0 ? f[0] : zero;
    Value* sent = ir.shuffle(Scope::warp, f[first], ir.CreateAnd(sender.lane, ir.warp_size() - 1));
    Value* received = ir.CreateSelect(sender.exists, sent, immediate(f, first + 4) != 0 ? zero : old);
    Value* in_row = is_enabled(immediate(f, first + 2), 4);
    Value* in_bank = is_enabled(immediate(f, first + 3), 2);
    return ir.CreateSelect(ir.CreateAnd(in_row, in_bank), received, old);
}

}  // namespace perfcast::frontend::cxx
