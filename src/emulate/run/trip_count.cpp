#include "emulate/run/trip_count.hpp"

namespace perfcast::emulate {
namespace {

using Wide = __int128_t;

constexpr Trips endless{.kind = Trips::Kind::endless};
constexpr Trips unknown{.kind = Trips::Kind::unknown};

Trips after(Wide steps) {
    return {.kind = Trips::Kind::counted, .whole = static_cast<std::uint64_t>(steps - 1)};
}

/// Solves `steps * closing == gap` in arithmetic that wraps at `bits`.
Trips until_equal(Word gap, Word closing, unsigned bits) {
    if (closing == 0 || std::countr_zero(gap) < std::countr_zero(closing)) return endless;
    const auto twos = static_cast<unsigned>(std::countr_zero(closing));
    const Word odd = closing >> twos;
    Word inverse = odd;  // Each of Newton's steps doubles the three bits that are right.
    for (int i = 0; i < 5; ++i) inverse *= 2 - (odd * inverse);
    return after(((gap >> twos) * inverse) & low_bits(bits - twos));
}

/// Both sides are in unsigned order, from 0 to `top`, and `left` must stay `margin` or more below `right`.
Trips until_passed(Wide left, Wide right, Wide left_step, Wide right_step, Wide margin, Wide top) {
    if (left_step == 0 && right_step == 0) return endless;
    if (margin == 0 && ((right_step == 0 && right == top) || (left_step == 0 && left == 0))) return endless;
    const Wide closing = left_step - right_step;
    Wide steps = 0;
    if (closing > 0) {
        steps = ((right - left - margin) / closing) + 1;
    } else if (right_step == 0) {
        steps = (left / -left_step) + 1;  // It ends by wrapping, as in `for (uint i = n - 1; i < n; --i)`.
    } else if (left_step == 0) {
        steps = ((top - right) / right_step) + 1;
    } else {
        return unknown;
    }
    return after(steps);  // Or later, if a side wraps past the other in that step.
}

}  // namespace

Trips count_trips(const CountedExit& exit, ExitOperands before, ExitOperands now) {
    const Word top = low_bits(exit.bits);
    const Word left_step = now.left - before.left;
    const Word right_step = now.right - before.right;
    Trips trips = endless;
    if (exit.relation == Relation::not_equal) {
        trips = until_equal((now.right - now.left) & top, (left_step - right_step) & top, exit.bits);
    } else if (exit.relation != Relation::equal) {
        const Word flip = exit.relation >= Relation::signed_less ? Word{1} << (exit.bits - 1) : 0;
        const bool is_strict = exit.relation == Relation::less || exit.relation == Relation::signed_less;
        trips = until_passed(now.left ^ flip, now.right ^ flip, sign_extend(left_step, exit.bits),
                             sign_extend(right_step, exit.bits), is_strict ? 1 : 0, top);
    }
    // A counter that would have to come round again never gets there.
    return trips.kind == Trips::Kind::counted && trips.whole > low_bits(exit.counter_bits) ? endless : trips;
}

}  // namespace perfcast::emulate
