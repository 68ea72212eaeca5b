// Every count of a run in one array, in block order, so that a loop's counts are a slice which can be
// sampled and scaled without knowing what they mean.
#pragma once

#include <span>
#include <vector>

#include "emulate/program.hpp"

namespace perfcast::emulate {

using Counts = std::vector<double>;

/// How often something runs: by the work-group, by its warps and by its work-items.
struct Runs {
    double passes = 0;
    double warps = 0;
    double lanes = 0;
};

class Tally {
public:
    // A block's counters. Those of its sites follow, and scale as its warps do.
    static constexpr std::size_t passes = 0;
    static constexpr std::size_t warps = 1;
    static constexpr std::size_t lanes = 2;
    static constexpr std::size_t divergent_warps = 3;

    Tally(const Program& program, std::size_t counters_per_site);

    [[nodiscard]] std::size_t counters_per_site() const { return counters_per_site_; }
    [[nodiscard]] Counts& counts() { return counts_; }
    [[nodiscard]] const Counts& counts() const { return counts_; }
    [[nodiscard]] double* block(Index block) { return &counts_[block_starts_[block]]; }
    [[nodiscard]] const double* block(Index block) const { return &counts_[block_starts_[block]]; }
    [[nodiscard]] double* site(Index site) { return counts_.data() + site_starts_[site]; }
    [[nodiscard]] const double* site(Index site) const { return &counts_[site_starts_[site]]; }
    [[nodiscard]] std::span<double> slice(const Loop& loop) {
        return std::span(counts_).subspan(block_starts_[loop.header], slice_size(loop));
    }

    /// How much each count tells samples apart: mainly a block's lanes, by its instructions.
    [[nodiscard]] std::span<const double> weights() const { return weights_; }
    [[nodiscard]] std::span<const double> weights(const Loop& loop) const {
        return weights().subspan(block_starts_[loop.header], slice_size(loop));
    }

    /// Scales a slice so that its loop's header runs as often as `runs` says.
    void rescale(const Loop& loop, Counts& slice, const Runs& runs) const;

    /// The counters of `site` within a copy of its loop's slice.
    [[nodiscard]] const double* site_in(const Loop& loop, const Counts& slice, Index site) const {
        return slice.data() + (site_starts_[site] - block_starts_[loop.header]);
    }

private:
    [[nodiscard]] std::size_t slice_size(const Loop& loop) const {
        return block_starts_[loop.latch + 1] - block_starts_[loop.header];
    }

    std::size_t counters_per_site_;
    std::vector<std::size_t> block_starts_;
    std::vector<std::size_t> site_starts_;
    Counts counts_;
    std::vector<double> weights_;
};

}  // namespace perfcast::emulate
