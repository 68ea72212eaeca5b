#include "emulate/run/tally.hpp"

#include <algorithm>

namespace perfcast::emulate {

Tally::Tally(const Program& program, std::size_t counters_per_site) : counters_per_site_(counters_per_site) {
    constexpr double access_weight = 4;  // An access costs more time than its one instruction.
    for (Index block = 0; block < program.blocks.size(); ++block) {
        block_starts_.push_back(weights_.size());
        weights_.resize(weights_.size() + divergent_warps + 1);
        weights_[block_starts_.back() + lanes] =
            1 + program.blocks[block].length + (access_weight * program.site_count(block));
        for (Index site = program.blocks[block].first_site; site < program.end_site(block); ++site) {
            site_starts_.push_back(weights_.size());
            weights_.resize(weights_.size() + counters_per_site);
        }
    }
    block_starts_.push_back(weights_.size());
    counts_.resize(weights_.size());
}

void Tally::rescale(const Loop& loop, Counts& slice, const Runs& runs) const {
    // Beside a huge total, the few iterations just run can round to nothing.
    if (std::min({slice[passes], slice[warps], slice[lanes]}) <= 0) return;
    const Runs factor{.passes = runs.passes / slice[passes],
                      .warps = runs.warps / slice[warps],
                      .lanes = runs.lanes / slice[lanes]};
    const std::size_t origin = block_starts_[loop.header];
    for (Index block = loop.header; block <= loop.latch; ++block) {
        double* own = &slice[block_starts_[block] - origin];
        own[passes] *= factor.passes;
        own[warps] *= factor.warps;
        own[lanes] *= factor.lanes;
        for (std::size_t i = divergent_warps; i < block_starts_[block + 1] - block_starts_[block]; ++i)
            own[i] *= factor.warps;
    }
}

}  // namespace perfcast::emulate
