// Counts a launch: by proof where groups are alike, by running them where they are not, and from a sample
// where that would take too long.
#pragma once

#include "emulate/count/group_counts.hpp"
#include "emulate/observe/reach.hpp"
#include "emulate/run/loop_budget.hpp"
#include "perfcast/emulator.hpp"

namespace perfcast::emulate {

struct Census {
    Census(const Program& program, const NdRange& range)
        : counts(program, range),
          reach(std::make_unique<ReachObserver>(program)),
          notes{.loops = std::vector<LoopNote>(program.loops.size())} {}

    GroupCounts counts;
    std::unique_ptr<ReachObserver> reach;
    Notes notes;
    std::uint64_t effort = 0;
    double groups_run = 0;

    // Of the groups that a sample stands for.
    double unseen_groups = 0;
    double unseen_work = 0;     ///< by which the estimate may fall short
    double seen_share = 1;      ///< of the work of groups that communicate
    bool is_uncertain = false;  ///< nothing shows that the sample is like them

    bool rests_on_order = false;  ///< in which the groups run, so it is an estimate

    [[nodiscard]] bool is_exact() const {
        return unseen_groups == 0 && !rests_on_order && notes.worst == LoopOutcome::exact;
    }
};

/// What a census may take.
struct Allowance {
    std::uint64_t effort = endless_effort;
    std::uint64_t longest_loop = endless_effort;  ///< the effort that one loop with no count is always given
    std::uint64_t steps = 0;                      ///< for estimating the loops of one group
};

struct CensusTask {
    const Program& program;
    const Invocation& invocation;
    LoopPolicy policy;
    Allowance allowance;
};

/// `guide` is the census of another form of the same kernel. Its classes say where to sample.
Census count_launch(const Program& program, const Invocation& invocation, const EmulationOptions& options,
                    const GroupCounts* guide = nullptr);

// The ways of counting, each of which adds to `census`.

/// What proofs left over.
struct Unproven {
    std::vector<Box> random;  ///< their groups differ only by seeded random data
    std::vector<Box> unknown;
};
Unproven count_by_proof(const CensusTask& task, Census& census);

/// Independent groups, on every core. Where the effort will not do for all, a sample takes a part of it.
void count_by_running(const CensusTask& task, std::vector<Box> boxes, bool is_random, Census& census);

/// Groups that communicate, in the order of the launch. A sample of them has the one at place `needed`.
void count_in_order(const CensusTask& task, Census& census, std::optional<std::uint64_t> needed = {});

}  // namespace perfcast::emulate
