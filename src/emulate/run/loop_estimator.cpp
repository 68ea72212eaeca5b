#include "emulate/run/loop_estimator.hpp"

#include <utility>

#include "emulate/run/loop_runner.hpp"

namespace perfcast::emulate {
namespace {

// Enough iterations for a walk over 4-byte elements to cross whole sectors, or whole lines for the caches.
constexpr std::uint64_t sample_prefix = 8;
constexpr std::uint64_t extrapolate_prefix = 32;

constexpr std::uint64_t not_worth_skipping = 3;
constexpr std::uint64_t most_skips = 8;
constexpr std::uint64_t longest_run_whole = 128;  ///< of an exact loop whose iterations differ
constexpr std::uint64_t halving_iterations = 66;  ///< any loop that halves or doubles ends within these
/// A thread would take seconds over so many iterations, so with another exit the count is only a safety net.
constexpr std::uint64_t safety_bound = 1U << 26U;
constexpr std::uint64_t short_cycle = 1U << 16U;  ///< a 16-bit counter comes round after these

}  // namespace

LoopEstimator::LoopEstimator(Interpreter& interpreter, Index loop, std::uint64_t done, bool is_suspect)
    : interpreter_(&interpreter),
      state_(&interpreter.state()),
      index_(loop),
      done_(done),
      is_suspect_(is_suspect),
      loop_(&interpreter.program().loops[loop]),
      note_(&state_->notes.loops[loop]),
      budget_(*state_),
      motion_(*loop_, interpreter.registers()),
      counts_(interpreter, *loop_, budget_) {}

void LoopEstimator::run(LaneMask lanes) {
    while (true) {
        budget_.start_iteration();
        const LaneMask staying = interpreter_->run_iteration(*loop_, lanes);
        ++iterations_;
        if (staying != lanes) last_departure_ = iterations_;
        lanes = staying;
        if (!lanes.any() && stage_ == Stage::searching) {
            note_->early_ends.add_run(static_cast<double>(done_ + iterations_));
            note_->early_ends.are_usual = true;
        }
        if (!lanes.any() || !between_iterations(lanes)) break;
    }
    if (stage_ == Stage::uncounted) note_->longest_run = std::max(note_->longest_run, done_ + iterations_);
}

bool LoopEstimator::between_iterations(const LaneMask& lanes) {
    if (iterations_ == 1) counts_.mark_first_iteration();

    const bool starts_measuring = is_ready_to_measure();
    const std::vector<Trips> trips =
        stage_ == Stage::measuring ? motion_.remaining_trips(lanes) : std::vector<Trips>{};
    if (starts_measuring) motion_.mark_exits(lanes);
    interpreter_->go_round(*loop_, lanes);

    if (stage_ == Stage::measuring) return plan(lanes, trips);
    if (starts_measuring) {
        motion_.mark_counters(lanes);
        stage_ = Stage::measuring;
    }
    if (stage_ != Stage::uncounted && !state_->budget.is_hopeless()) return true;

    if (stage_ == Stage::uncounted && loop_->exit_state_is_whole &&
        motion_.repeats_itself(lanes, iterations_)) {
        end_endless_loop(*interpreter_, index_, lanes);
        return false;
    }
    const bool is_overdue =
        state_->budget.is_exhausted() || (iterations_ > halving_iterations && budget_.spent() > patience());
    const bool may_soon_repeat = loop_->exit_state_is_whole && !note_->has_outlasted_budget &&
                                 iterations_ > short_cycle / 4 &&
                                 iterations_ <= short_cycle + halving_iterations;
    const bool has_just_skipped = skipped_at_ && iterations_ <= *skipped_at_ + not_worth_skipping;
    if (!is_overdue || may_soon_repeat || has_just_skipped) return true;
    give_up(lanes);
    return false;
}

/// An earlier run of the loop is the best guide to how long this one would have been.
void LoopEstimator::give_up(const LaneMask& lanes) {
    const std::uint64_t length = done_ + iterations_;
    const bool has_guide = note_->longest_run > length;
    note_->has_outlasted_budget = true;
    note_->longest_run = std::max(note_->longest_run, length);
    if (has_guide) {
        const Trips rest{.kind = Trips::Kind::counted, .whole = note_->longest_run - length};
        counts_.add(lanes, std::vector(lanes.end(), rest), counts_.recent());
    }
    interpreter_->leave(index_, lanes, has_guide ? LoopOutcome::extrapolated : LoopOutcome::cut_short);
}

/// Where runs end far short of their count, that says nothing of this one. Returns whether they can stand for
/// it.
bool LoopEstimator::end_as_others_did(const LaneMask& lanes, std::uint64_t counted_trips) {
    constexpr double far = 8;
    EarlyEnds& ends = note_->early_ends;
    if (!ends.are_usual) return false;
    const auto length = static_cast<double>(done_ + iterations_);
    ends.were_outlasted |= length > far * ends.mean() + halving_iterations;
    if (ends.were_outlasted || static_cast<double>(counted_trips) < far * ends.mean()) return false;
    const Trips rest{.kind = Trips::Kind::counted,
                     .whole = static_cast<std::uint64_t>(std::max(ends.mean() - length, ends.mean() / 4))};
    counts_.add(lanes, std::vector(lanes.end(), rest), counts_.recent());
    interpreter_->leave(index_, lanes, LoopOutcome::extrapolated);
    return true;
}

/// A trace needs the iterations in a row.
bool LoopEstimator::samples() const {
    return loop_->varies && state_->policy != LoopPolicy::extrapolate && interpreter_->tracer() == nullptr;
}

bool LoopEstimator::is_ready_to_measure() const {
    if (stage_ == Stage::searching) {
        // While lanes keep leaving, the count would be a poor guess at how long the rest stay.
        return budget_.spent() > patience() || (budget_.spent() > budget_.allowance() &&
                                                iterations_ > 2 * last_departure_ + halving_iterations);
    }
    if (stage_ != Stage::warming_up) return false;
    const std::uint64_t prefix =
        state_->policy == LoopPolicy::extrapolate ? extrapolate_prefix : sample_prefix;
    const std::uint64_t share = samples() ? 4 : 2;
    return iterations_ >= prefix || budget_.spent() * share > budget_.allowance() ||
           state_->budget.is_strained();
}

bool LoopEstimator::plan(const LaneMask& lanes, const std::vector<Trips>& trips) {
    Trips longest{.kind = Trips::Kind::counted};
    lanes.for_each([&](unsigned lane) { longest = std::max(longest, trips[lane]); });
    if (longest.kind == Trips::Kind::endless && !loop_->has_other_exits) {
        end_endless_loop(*interpreter_, index_, lanes);
        return false;
    }
    if (longest.kind != Trips::Kind::counted) {
        stage_ = Stage::uncounted;
        return true;
    }

    const bool is_exact = loop_->skips_exactly && !loop_->has_other_exits;
    const double cost = static_cast<double>(budget_.spent()) *
                        (1 + (static_cast<double>(longest.whole) / static_cast<double>(iterations_)));
    bool runs_whole = cost <= static_cast<double>(patience());
    if (is_exact)
        runs_whole = loop_->varies && longest.whole <= longest_run_whole &&
                     cost <= static_cast<double>(budget_.allowance());
    const bool is_short = longest.whole <= (state_->budget.is_strained() ? 0 : not_worth_skipping);
    if (runs_whole || is_short) {
        stage_ = Stage::finishing;
    } else if (loop_->has_other_exits && !std::exchange(has_searched_, true)) {
        stage_ = Stage::searching;
    } else if (loop_->has_other_exits && end_as_others_did(lanes, longest.whole)) {
        return false;
    } else if (loop_->has_other_exits && longest.whole >= safety_bound) {
        stage_ = Stage::uncounted;
    } else {
        state_->notes.note(index_,
                           is_exact && !is_suspect_ ? LoopOutcome::sampled : LoopOutcome::extrapolated);
        note_->has_passed_exits |= loop_->has_other_exits;
        skip(lanes, trips, longest.whole);
        skipped_at_ = iterations_;
        // Every lane should soon leave. Where one does not, its counter has wrapped, and it may be going in
        // circles.
        if (loop_->exit_state_is_whole && is_exact && motion_.repeats_itself(lanes, ++skips_)) {
            end_endless_loop(*interpreter_, index_, lanes);
            return false;
        }
        stage_ = is_exact && skips_ > 0 && skips_ < most_skips ? Stage::warming_up : Stage::uncounted;
    }
    return true;
}

void LoopEstimator::skip(const LaneMask& lanes, std::vector<Trips> trips, std::uint64_t longest) {
    // The last iteration may leave before its accesses, so that the one before it reaches furthest.
    if (longest > 1) {
        lanes.for_each([&](unsigned lane) { trips[lane].whole -= trips[lane].whole > 0 ? 1 : 0; });
        --longest;
    }
    motion_.mark_counters(lanes);
    counts_.add(lanes, trips, samples() ? counts_.sampled(lanes, trips, longest, motion_) : counts_.recent());
    motion_.advance_counters(lanes, [&](unsigned lane) { return trips[lane].whole; });
}

}  // namespace perfcast::emulate
