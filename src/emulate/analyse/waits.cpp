// Finds where work-items wait for each other, and whether one group can affect another.
#include <algorithm>
#include <map>

#include "emulate/analyse/definitions.hpp"
#include "emulate/analyse/passes.hpp"

namespace perfcast::emulate {
namespace {

using frontend::Meeting;

bool is_shared(const Site& site) {
    return site.space == AddressSpace::global || site.space == AddressSpace::local;
}

template <typename Visit>
void for_each_op(const Program& program, Index first, Index last, Visit visit) {
    for (Index block = first; block <= last; ++block) std::ranges::for_each(program.blocks[block].ops, visit);
}

std::vector<bool> find_used_registers(const Program& program) {
    std::vector<bool> used(program.register_bits.size());
    for (const Block& block : program.blocks) {
        for (const Op& op : block.ops) for_each_input(op, [&](Reg reg) { used[reg] = true; });
        if (block.condition != no_reg) used[block.condition] = true;
        for (const Edge& edge : block.edges) {
            for (const Move& move : edge.moves) used[move.from] = true;
        }
    }
    return used;
}

/// Whether a loop does nothing but look at the same places, and perhaps count.
bool only_watches(const Program& program, const Definitions& definitions, const Loop& loop) {
    constexpr double longest = 24;
    double length = 0;
    for (Index block = loop.header; block <= loop.latch; ++block) length += program.blocks[block].length;
    bool watches = !loop.has_inner_loops && length <= longest;
    for_each_op(program, loop.header, loop.latch, [&](const Op& op) {
        watches &=
            op.code != Opcode::barrier && (op.code != Opcode::access || !definitions[op.in[0]].is_in(loop));
    });
    return watches;
}

void find_polls(const Program& program, const Definitions& definitions, const std::vector<bool>& used,
                Loop& loop) {
    if (!loop.exit_sources.memory) return;
    for_each_op(program, loop.header, loop.latch, [&](const Op& op) {
        if (!reads_memory(op.code) || !used[op.result]) return;
        const Site& site = program.sites[op.detail];
        // With a fence in the loop, a flag needs no `volatile`.
        const bool is_watched =
            site.is_volatile ? loop.exit_sources.other_groups
                             : loop.exit_state.empty() && program.objects[site.objects.front()].is_written;
        if (!is_shared(site) || !is_watched) return;
        using frontend::Combine;
        const bool counts = site.combine <= Combine::subtract || site.combine >= Combine::wrapping_increment;
        const bool is_lock = op.code != Opcode::load && !counts;
        const std::optional<Index> parameter = program.objects[site.objects.front()].parameter;
        const bool decides = !parameter || (loop.exit_sources.buffers & Sources::bit_of(*parameter)) != 0;
        loop.polls = true;
        loop.polls_locally |= is_lock || site.space == AddressSpace::local;
        loop.draws_jobs |=
            op.code == Opcode::atomic && counts && decides && site.space == AddressSpace::global;
    });
    loop.may_time_out = loop.polls && !loop.exit_state.empty() && only_watches(program, definitions, loop);
    // A loop with a count and work of its own ends by itself, whatever else it watches.
    loop.polls &= loop.counted_exits.empty() || loop.draws_jobs || loop.may_time_out;
}

/// A whole group has the same address.
bool is_common(const Site& site) {
    return site.space == AddressSpace::global && !site.address_sources.other_lanes;
}

/// It waits for no group.
bool keeps_extreme(const Site& site) {
    return site.keeps_extreme && is_common(site);
}

bool heeds_flag(const Program& program, const Definitions& definitions, const Loop& loop) {
    bool heeds = false;
    for_each_op(program, loop.header, loop.latch, [&](const Op& op) {
        if (op.code != Opcode::load) return;
        const Site& site = program.sites[op.detail];
        heeds |= site.is_volatile && is_common(site) && !definitions[op.in[0]].is_in(loop) &&
                 program.objects[site.objects.front()].is_written;
    });
    return heeds && !loop.polls && loop.exit_sources.other_groups;
}

/// Work-items may act on plain memory that any of them changes: a variable such as "found" or the best so
/// far, marks such as "visited", or links that they shorten.
void find_races(const std::vector<bool>& used, Program& program) {
    const auto last = static_cast<Index>(program.blocks.size() - 1);
    std::multimap<std::pair<Reg, Word>, Site*> writers;
    for_each_op(program, 0, last, [&](const Op& op) {
        if (!writes_memory(op.code)) return;
        Site& site = program.sites[op.detail];
        writers.emplace(std::pair(op.in[0], site.displacement), &site);
    });
    for_each_op(program, 0, last, [&](const Op& op) {
        if (!reads_memory(op.code) || !used[op.result]) return;
        const Site& site = program.sites[op.detail];
        if (site.space != AddressSpace::global || (op.code != Opcode::load && !keeps_extreme(site))) return;
        const auto [first, end] = writers.equal_range({op.in[0], site.displacement});
        const bool is_marked = first != end && (is_common(site) || site.address_sources.buffers != 0);
        if (!is_marked && !follows_changing_links(program, site)) return;
        program.races.push_back(site.address_sources);
        for (auto writer = first; writer != end; ++writer) writer->second->is_raced = true;
    });
}

}  // namespace

void find_waits(Program& program) {
    const std::vector<bool> used = find_used_registers(program);
    const auto last = static_cast<Index>(program.blocks.size() - 1);
    bool writes_global = false;
    bool writes_shared = false;
    bool watches_global = false;
    for_each_op(program, 0, last, [&](const Op& op) {
        if (!reads_memory(op.code) && !writes_memory(op.code)) return;
        const Site& site = program.sites[op.detail];
        const bool is_global = site.space == AddressSpace::global;
        watches_global |=
            is_global && site.is_volatile && op.result != no_reg && used[op.result] && !keeps_extreme(site);
        if (!writes_memory(op.code)) return;
        writes_global |= is_global;
        writes_shared |= is_shared(site);
        for (const Index object : site.objects) program.objects[object].is_written = true;
    });

    // A barrier changes nothing where no data passes it.
    const auto is_special = [&](const Barrier& barrier) {
        return barrier.meeting == Meeting::grid ? writes_global
                                                : barrier.meeting != Meeting::all && writes_shared;
    };
    const Definitions definitions = find_definitions(program);
    for (Loop& loop : program.loops) {
        find_polls(program, definitions, used, loop);
        loop.heeds_flag = heeds_flag(program, definitions, loop);
    }
    for (Loop& loop : program.loops) {
        loop.waits = std::ranges::any_of(program.loops, [&](const Loop& inner) {
            return (inner.polls || inner.heeds_flag) && loop.contains(inner.header);
        });
        for_each_op(program, loop.header, loop.latch, [&](const Op& op) {
            if (op.code != Opcode::barrier) return;
            loop.waits |= is_special(program.barriers[op.detail]);
            loop.has_barrier |= program.barriers[op.detail].scope == frontend::Scope::group;
        });
    }
    find_races(used, program);
    program.has_waits =
        std::ranges::any_of(program.loops, &Loop::polls) || std::ranges::any_of(program.barriers, is_special);
    program.communicates = writes_global && (watches_global || program.meets_as_grid() ||
                                             std::ranges::any_of(program.loops, [](const Loop& loop) {
                                                 return loop.polls && !loop.polls_locally;
                                             }));
}

}  // namespace perfcast::emulate
