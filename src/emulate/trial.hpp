// A quick look at a few work-groups, to tell whether guessed arguments let the kernel do its work.
#pragma once

#include "perfcast/emulator.hpp"

namespace perfcast::emulate {

/// Of the group in the middle of the launch.
struct Trial {
    bool ends = false;
    bool stores = false;  ///< it wrote a result, or has none to write
    bool is_out_of_bounds = false;
    double site_share = 0;     ///< of the kernel's accesses, those that ran
    double working_share = 0;  ///< of its work-items, those that reach memory at a place of their own
    double overlap = 0;        ///< of the places that it stores to, those that a neighbour stores to as well
    double accesses = 0;
    double instructions = 0;  ///< of one work-item
    std::uint64_t steps = 0;  ///< what the trial cost
};

Trial try_middle_group(const Program& program, const Invocation& invocation);

/// How well the last group, which reaches furthest, stays within memory. Later ones are better.
enum class Fit : std::uint8_t { exceeds_local_memory, overruns, fits };

Fit try_last_group(const Program& program, const Invocation& invocation);

}  // namespace perfcast::emulate
