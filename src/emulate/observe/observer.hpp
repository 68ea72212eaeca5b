// What analyses see of a run.
#pragma once

#include "emulate/prove/axes.hpp"
#include "emulate/run/lanes.hpp"

namespace perfcast::emulate {

/// One site, run by the active lanes of a work-group.
struct Access {
    const Site& site;
    Index index;
    unsigned bytes;
    const ActiveLanes& lanes;
    const Word* addresses;  ///< by lane, as the kernel computed them
    const Word* physical;   ///< the same, but with private arrays interleaved over a warp's lanes
    double* counters;       ///< the site's, in the tally, which proofs and sampling scale
    const Drift& drift;     ///< of the addresses, over the box that the run stands for
    const Axes& axes;
    std::uint64_t& effort;  ///< to charge for what is unusually slow to observe
};

/// Places among a site's counters.
namespace counter {
inline constexpr std::size_t useful_bytes = 0;
inline constexpr std::size_t sectors = 1;
inline constexpr std::size_t lines = 2;
inline constexpr std::size_t bank_cycles = 3;
inline constexpr std::size_t ideal_bank_cycles = 4;
inline constexpr std::size_t same_address_turns = 5;
inline constexpr std::size_t quad_cycles = 6;
inline constexpr std::size_t swaps = 7;          ///< lanes whose compare-and-swap changed the value
inline constexpr std::size_t without_reuse = 8;  ///< how many there are so far
inline constexpr std::size_t first_touch_warps = without_reuse;
inline constexpr std::size_t misses = first_touch_warps + 1;  ///< one for each point of the miss curve
inline constexpr std::size_t with_reuse = misses + miss_curve_bytes.size();
}  // namespace counter

class Observer {
public:
    Observer() = default;
    Observer(const Observer&) = delete;
    Observer& operator=(const Observer&) = delete;
    virtual ~Observer() = default;

    virtual void on_access(const Access& access) = 0;

    /// Iterations were skipped, in which a site would have added `counters` to its own.
    virtual void on_skipped(const double* /*counters*/) {}

    virtual void on_group_started() {}
    virtual void on_axis_closed(unsigned /*axis*/, std::uint64_t /*extent*/) {}
};

}  // namespace perfcast::emulate
