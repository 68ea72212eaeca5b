#include "emulate/count/census.hpp"

#include "emulate/count/group_runner.hpp"
#include "emulate/data_origins.hpp"

namespace perfcast::emulate {
namespace {

/// With the default budget, that is about a second and a half of one core.
constexpr double effort_per_step = 2500;
/// Real data is worth more time: one long row can outweigh all the others.
constexpr double given_data_factor = 4;
// As divisors of the effort: for groups that differ only by random data, for one loop with no count, and for
// a form of the kernel that has a guide to sample by.
constexpr std::uint64_t random_share = 5;
constexpr std::uint64_t loop_share = 3;
constexpr std::uint64_t guided_share = 6;
/// Of the steps, what estimating one group's loops takes.
constexpr std::uint64_t estimate_share = 6;

Allowance allowance_for(const Program& program, const Invocation& invocation,
                        const EmulationOptions& options) {
    if (!options.sample) return {.steps = options.step_budget / estimate_share};
    const bool is_given = DataOrigins(invocation).is_given(control_sources(program));
    const double effort = static_cast<double>(options.step_budget) * effort_per_step * options.patience *
                          (is_given ? given_data_factor : 1);
    const auto whole = static_cast<std::uint64_t>(std::min(effort, static_cast<double>(endless_effort) / 16));
    return {
        .effort = whole, .longest_loop = whole / loop_share, .steps = options.step_budget / estimate_share};
}

/// Each class of the guide is counted from a few of its groups.
void count_by_classes(const CensusTask& task, const GroupCounts& guide, Census& census) {
    GroupRunner runner(task, *census.reach);
    const std::uint64_t share = task.allowance.effort / guide.classes().size();
    for (const auto& [number, kind] : guide.classes()) {
        GroupCounts seen(task.program, task.invocation.range);
        std::uint64_t spent = 0;
        for (const auto& [lot, group] : kind.examples) {
            if (spent > share) break;
            const bool has_failed = runner.interpreter.state().notes.worst > LoopOutcome::sampled;
            spent += runner.run(
                group, {.counted = share / 2,
                        .uncounted = has_failed ? share : std::max(share, task.allowance.longest_loop),
                        .steps = task.allowance.steps,
                        .rests_on_random_data = true});
            seen.add({.origin = group}, runner.interpreter.tally());
        }
        census.counts.merge(seen, kind.groups / seen.groups());
        census.groups_run += seen.groups();
        census.effort += spent;
    }
    census.notes = runner.interpreter.state().notes;
    census.unseen_groups = std::max(task.invocation.range.group_count() - census.groups_run, 1.0);
}

/// Each group sees only its own stores.
Census count_apart(CensusTask task, const EmulationOptions& options, const GroupCounts* guide) {
    const Program& program = task.program;
    const Invocation& invocation = task.invocation;
    Census census(program, invocation.range);
    if (!options.sample) {
        count_by_running(task, boxes_of(invocation.range), /*is_random=*/false, census);
        return census;
    }

    const std::uint64_t whole = task.allowance.effort;
    Unproven rest = count_by_proof(task, census);
    if (guide != nullptr && !(rest.random.empty() && rest.unknown.empty())) {
        Census guided(program, invocation.range);
        guided.effort = census.effort;
        task.allowance.effort = whole / guided_share / (rest.unknown.empty() ? random_share : 1);
        count_by_classes(task, *guide, guided);
        return guided;
    }
    task.allowance.effort = whole - std::min(census.effort, whole / 2);
    count_by_running(task, std::move(rest.unknown), /*is_random=*/false, census);
    task.allowance.effort = whole / random_share;
    task.allowance.longest_loop = whole / random_share / loop_share;
    count_by_running(task, std::move(rest.random), /*is_random=*/true, census);
    return census;
}

/// In their work, or in their atomics, which can cost far more than their share of that.
bool differ(const GroupCounts& first, const GroupCounts& second, const Program& program) {
    const auto are_apart = [](double one, double other) { return std::abs(one - other) > 0.05 * one; };
    return are_apart(first.work(), second.work()) ||
           std::ranges::any_of(program.sites, [&](const Site& site) {
               return site.kind == AccessKind::atomic &&
                      are_apart(first.total().block(site.block)[Tally::lanes],
                                second.total().block(site.block)[Tally::lanes]);
           });
}

/// At an address with these sources. Synthetic ones meet far more often than real ones would.
bool groups_meet(const Sources& address, const Invocation& invocation) {
    if (address.buffers != 0) return !DataOrigins(invocation).is_synthetic(address);
    for (unsigned d = 0; d < 3; ++d) {
        if (invocation.range.groups()[d] > 1 && ((address.group_ids >> d) & 1U) == 0) return true;
    }
    return false;
}

/// The first wave of groups sees memory as it was, and later ones see what came before them. Links get
/// shorter even within a wave, so there no group is as if alone.
void add_later_waves(const CensusTask& task, const GroupCounts* guide, Census& census) {
    constexpr double items_in_wave = 1U << 17U;
    const NdRange& range = task.invocation.range;
    const bool has_links = std::ranges::any_of(
        task.program.sites, [&](const Site& site) { return follows_changing_links(task.program, site); });
    const double first_share = has_links && range.group_count() > 1 ? 0 : items_in_wave / range.item_count();
    if (first_share >= 1 || census.notes.worst == LoopOutcome::cut_short) return;
    Census ordered(task.program, range);
    count_in_order(task, ordered, (guide != nullptr ? *guide : census.counts).first_racer());
    census.effort += ordered.effort;
    if (ordered.notes.worst > std::max(census.notes.worst, LoopOutcome::extrapolated) ||
        !differ(census.counts, ordered.counts, task.program))
        return;
    GroupCounts both(task.program, range);
    if (first_share > 0) both.merge(census.counts, first_share);
    both.merge(ordered.counts, 1 - first_share);
    census.counts = std::move(both);
    census.reach->merge(*ordered.reach);
    census.notes.merge(ordered.notes);
    census.rests_on_order = true;
}

}  // namespace

Census count_launch(const Program& program, const Invocation& invocation, const EmulationOptions& options,
                    const GroupCounts* guide) {
    const CensusTask task{.program = program,
                          .invocation = invocation,
                          .policy = options.sample ? LoopPolicy::prove : LoopPolicy::run_whole,
                          .allowance = allowance_for(program, invocation, options)};
    if (program.communicates) {
        Census census(program, invocation.range);
        count_in_order(task, census);
        return census;
    }
    Census census = count_apart(task, options, guide);
    if (std::ranges::any_of(program.races, [&](const Sources& own) { return groups_meet(own, invocation); }))
        add_later_waves(task, guide, census);
    return census;
}

}  // namespace perfcast::emulate
