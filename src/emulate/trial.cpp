#include "emulate/trial.hpp"

#include <utility>

#include "emulate/observe/reach.hpp"
#include "emulate/run/interpreter.hpp"
#include "perfcast/error.hpp"

namespace perfcast::emulate {
namespace {

constexpr std::uint64_t step_budget = 20'000;
/// What every device offers a group.
constexpr std::int64_t portable_local_bytes = 48 << 10U;
/// An offset this far out comes from an index that overflowed, not from an unguarded edge.
constexpr std::int64_t far_out = std::int64_t{1} << 30U;

/// Returns whether the group came to an end.
bool run(Interpreter& interpreter, const Size3& group) {
    interpreter.restart(LoopPolicy::sample, 0);
    try {
        interpreter.run_group(group, {.steps = step_budget});
        return true;
    } catch (const Error&) {
        return false;
    }
}

/// An access may lie `slack` bytes before its object.
Fit fit_of(const ReachObserver& bounds, const Program& program, const Invocation& invocation,
           std::int64_t slack) {
    const std::vector<Extent> extents = bounds.extents();
    std::int64_t local_bytes = 0;
    bool overruns = false;
    for (std::size_t i = 0; i + 1 < extents.size(); ++i) {
        if (extents[i].empty()) continue;
        const Object& object = program.objects[i];
        const auto size = size_of(object, invocation);
        if (object.space == AddressSpace::local && !size)
            local_bytes += std::clamp<std::int64_t>(extents[i].end, 0, far_out);
        overruns |= extents[i].begin < -slack ||
                    extents[i].end > static_cast<std::int64_t>(size.value_or(8 * far_out));
    }
    if (local_bytes > portable_local_bytes) return Fit::exceeds_local_memory;
    return overruns ? Fit::overruns : Fit::fits;
}

/// The first places in global memory that a group stores to.
class StoredPlaces : public Observer {
public:
    void on_access(const Access& access) override {
        constexpr std::size_t most_places = 8192;
        if (access.site.kind != AccessKind::store ||
            (access.site.space != AddressSpace::global && access.site.space != AddressSpace::image) ||
            places_.size() > most_places)
            return;
        access.lanes.mask.for_each([&](unsigned lane) { places_.push_back(access.addresses[lane]); });
    }

    /// In order, and once each. It then starts anew.
    std::vector<Word> take() {
        std::ranges::sort(places_);
        places_.erase(std::ranges::unique(places_).begin(), places_.end());
        return std::exchange(places_, {});
    }

private:
    std::vector<Word> places_;
};

double overlap_with_neighbours(Interpreter& interpreter, StoredPlaces& stored, const Size3& group,
                               std::uint64_t& steps) {
    const std::vector<Word> own = stored.take();
    double most = 0;
    // One place is a flag or a total, which all groups may write.
    for (std::size_t d = 0; d < 3 && own.size() > 1; ++d) {
        if (group[d] == 0) continue;
        Size3 neighbour = group;
        --neighbour[d];
        run(interpreter, neighbour);
        steps += interpreter.state().budget.spent;
        std::vector<Word> both;
        std::ranges::set_intersection(own, stored.take(), std::back_inserter(both));
        most = std::max(most, static_cast<double>(both.size()) / static_cast<double>(own.size()));
    }
    return most;
}

}  // namespace

Trial try_middle_group(const Program& program, const Invocation& invocation) {
    Interpreter interpreter(program, invocation, step_budget);
    const Size3 groups = invocation.range.groups();
    const Size3 middle{groups[0] / 2, groups[1] / 2, groups[2] / 2};
    StoredPlaces stored;
    ReachObserver bounds(program);
    interpreter.watch_with({&stored, &bounds});
    Trial trial{.ends = run(interpreter, middle), .steps = interpreter.state().budget.spent};
    if (!trial.ends) return trial;

    const auto items = static_cast<double>(invocation.range.group_size());
    for (Index block = 0; block < program.blocks.size(); ++block)
        trial.instructions +=
            program.blocks[block].length * interpreter.tally().block(block)[Tally::lanes] / items;
    bool has_stores = false;
    for (const Site& site : program.sites) {
        const double lanes = interpreter.tally().block(site.block)[Tally::lanes];
        const bool is_result = site.kind != AccessKind::load && site.space != AddressSpace::local &&
                               site.space != AddressSpace::private_;
        has_stores |= is_result;
        trial.stores |= is_result && lanes > 0;
        trial.site_share += lanes > 0 ? 1 / static_cast<double>(program.sites.size()) : 0;
        trial.accesses += lanes;
        if (site.space != AddressSpace::local && site.space != AddressSpace::private_ &&
            site.address_sources.other_lanes)
            trial.working_share = std::max(trial.working_share, std::min(lanes / items, 1.0));
    }
    trial.stores |= !has_stores;
    // The first groups may lack a neighbour on one side, but the middle one has no such excuse.
    trial.is_out_of_bounds =
        fit_of(bounds, program, invocation, groups == Size3{1, 1, 1} ? far_out : 0) != Fit::fits;
    interpreter.watch_with({&stored});
    trial.overlap = overlap_with_neighbours(interpreter, stored, middle, trial.steps);
    return trial;
}

Fit try_last_group(const Program& program, const Invocation& invocation) {
    Interpreter interpreter(program, invocation, step_budget);
    ReachObserver bounds(program);
    interpreter.watch_with({&bounds});
    const Size3 groups = invocation.range.groups();
    run(interpreter, {groups[0] - 1, groups[1] - 1, groups[2] - 1});

    return fit_of(bounds, program, invocation, far_out);
}

}  // namespace perfcast::emulate
