// When a loop's counted exit fires, from its operands in two iterations in a row.
#pragma once

#include "emulate/program.hpp"

namespace perfcast::emulate {

struct Trips {
    enum class Kind : std::uint8_t { counted, unknown, endless };  ///< from the most known to the least

    Kind kind = Kind::endless;
    std::uint64_t whole = 0;  ///< iterations still to pass the exit, before the one that takes it

    auto operator<=>(const Trips&) const = default;
};

struct ExitOperands {
    Word left = 0;
    Word right = 0;
};

/// The exit's relation held for both `before` and `now`.
Trips count_trips(const CountedExit& exit, ExitOperands before, ExitOperands now);

}  // namespace perfcast::emulate
