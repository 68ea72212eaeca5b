// Runs groups that communicate over one memory, in the order in which a GPU starts them.
#include "emulate/count/group_runner.hpp"
#include "emulate/data_origins.hpp"
#include "emulate/run/scheduler.hpp"

namespace perfcast::emulate {
namespace {

constexpr std::uint64_t fewest_in_order = 16;
/// The first groups get this part of the effort before they stand for the rest, as a divisor.
constexpr std::uint64_t prefix_share = 32;
constexpr std::uint64_t synthetic_share = 4;
constexpr double most_strata = 1024;

class OrderedRun {
public:
    OrderedRun(const CensusTask& task, Census& census, std::optional<std::uint64_t> needed)
        : task_(&task),
          census_(&census),
          needed_(needed),
          runner_(task, *census.reach),
          state_(&runner_.interpreter.state()),
          scheduler_(runner_.interpreter),
          effort_(task.allowance.effort),
          seen_(task.program, task.invocation.range) {
        for (unsigned d = 0; d < 3; ++d)
            grid_.rays.push_back({.dimension = d, .extent = task.invocation.range.groups()[d]});
        if (effort_ < endless_effort &&
            DataOrigins(task.invocation).is_synthetic(task.program.branch_sources))
            effort_ /= synthetic_share;
    }

    void run() {
        const std::uint64_t whole = task_->allowance.effort;
        const std::uint64_t counted =
            effort_ == endless_effort ? endless_effort : effort_ / std::min(grid_.volume(), fewest_in_order);
        patience_ = {.counted = counted,
                     .uncounted = whole == endless_effort ? whole : 3 * whole / 2,
                     .steps = task_->allowance.steps};
        bool was_crowded = false;
        scheduler_.run(
            [&](bool is_idle) {
                if (is_idle && std::exchange(was_crowded, false)) {
                    marked_group_ = next_;
                    marked_effort_ = state_->effort;
                }
                was_crowded |= !is_idle;
                const bool stops = next_ == grid_.volume() || (is_idle && is_too_long());
                return stops ? std::nullopt : std::optional(grid_.group_at(next_++));
            },
            [&](const Size3& group) { seen_.add({.origin = group}, runner_.interpreter.tally()); },
            patience_);
        census_->notes = state_->notes;
        census_->groups_run = static_cast<double>(next_);
        census_->seen_share = scheduler_.share_of_jobs_run();
        if (next_ < grid_.volume()) estimate_rest();
        census_->counts.merge(seen_);
        census_->effort = state_->effort;
    }

private:
    [[nodiscard]] double mean_effort() const {
        return static_cast<double>(state_->effort) / static_cast<double>(next_);
    }

    [[nodiscard]] bool is_too_long() const {
        if (effort_ == endless_effort || next_ == 0) return false;
        if (state_->effort > patience_.uncounted) return true;
        // The first groups may have taken all the jobs, so the latest ones tell more.
        const double recent =
            static_cast<double>(state_->effort - marked_effort_) / static_cast<double>(next_ - marked_group_);
        return next_ >= marked_group_ + fewest_in_order &&
               state_->effort - marked_effort_ > effort_ / prefix_share &&
               recent * static_cast<double>(grid_.volume() - next_) > static_cast<double>(effort_);
    }

    /// Runs the last group of each of some strata. Counters advance as if the others had been run. The first
    /// and the last stratum have one group each, since a launch's last group often has work of its own.
    void estimate_rest() {
        const std::uint64_t left = grid_.volume() - next_;
        const std::uint64_t inner = left - std::min<std::uint64_t>(left, 2);
        const double affordable =
            std::clamp(static_cast<double>(effort_) / 4 / mean_effort(), 1.0, most_strata);
        const std::uint64_t strata = std::min(inner, static_cast<std::uint64_t>(affordable));
        std::vector<std::uint64_t> ends{next_ + 1};
        for (std::uint64_t stratum = 1; stratum <= strata; ++stratum)
            ends.push_back(next_ + 1 + static_cast<std::uint64_t>(__uint128_t{inner} * stratum / strata));
        if (left > 1) ends.push_back(grid_.volume());
        if (needed_ > next_) ends.insert(ends.end(), {*needed_, *needed_ + 1});
        std::ranges::sort(ends);
        ends.erase(std::ranges::unique(ends).begin(), ends.end());

        Memory& memory = runner_.interpreter.memory();
        memory.watch_counters();
        patience_.uncounted = patience_.counted;
        std::uint64_t first = next_;
        for (const std::uint64_t end : ends) {
            memory.repeat_additions(end - first - 1);
            runner_.interpreter.run_group(grid_.group_at(end - 1), patience_);
            seen_.add({.origin = grid_.group_at(end - 1)}, runner_.interpreter.tally(),
                      static_cast<double>(end - std::exchange(first, end)));
        }
        state_->notes.excuse_waits();
        census_->notes.merge(state_->notes);
        census_->groups_run += static_cast<double>(ends.size());
        census_->seen_share *= census_->groups_run / static_cast<double>(grid_.volume());
        census_->unseen_groups = static_cast<double>(left);
        census_->unseen_work =
            census_->unseen_groups * 3 *
            ((seen_.deviation() / std::sqrt(census_->groups_run)) + (seen_.heaviest() / census_->groups_run));
        census_->is_uncertain = true;
    }

    const CensusTask* task_;
    Census* census_;
    std::optional<std::uint64_t> needed_;
    GroupRunner runner_;
    LoopState* state_;
    Scheduler scheduler_;
    std::uint64_t effort_;
    Patience patience_;
    GroupCounts seen_;
    Box grid_;
    std::uint64_t next_ = 0;
    std::uint64_t marked_group_ = 0;  ///< the latest to start after groups that had run side by side
    std::uint64_t marked_effort_ = 0;
};

}  // namespace

void count_in_order(const CensusTask& task, Census& census, std::optional<std::uint64_t> needed) {
    OrderedRun(task, census, needed).run();
}

}  // namespace perfcast::emulate
