#include "emulate/count/group_counts.hpp"

#include "emulate/addresses.hpp"
#include "emulate/observe/observer.hpp"

namespace perfcast::emulate {
namespace {

constexpr double classes_per_doubling = 8;
constexpr std::size_t most_examples = 16;

void add_counts(Counts& sum, const Counts& counts, double times) {
    for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += times * counts[i];
}

void add_example(GroupClass& kind, Word lot, const Size3& group) {
    if (kind.examples.size() == most_examples && lot > kind.examples.rbegin()->first) return;
    kind.examples[lot] = group;
    if (kind.examples.size() > most_examples) kind.examples.erase(std::prev(kind.examples.end()));
}

}  // namespace

GroupCounts::GroupCounts(const Program& program, const NdRange& range)
    : program_(&program), grid_(range.groups()), total_(program, counter::without_reuse), slowest_(total_) {}

double GroupCounts::remoteness(const Size3& group) const {
    double distance = 0;
    for (std::size_t d = 0; d < 3; ++d) {
        const std::uint64_t middle = (grid_[d] - 1) / 2;
        distance += std::abs(static_cast<double>(group[d]) - static_cast<double>(middle)) /
                    static_cast<double>(grid_[d]);
    }
    return distance;
}

void GroupCounts::add(const Box& box, const Tally& tally, double times) {
    double length = 0;
    double work = 0;
    double accesses = 0;
    for (Index block = 0; block < program_->blocks.size(); ++block) {
        const double* counts = tally.block(block);
        length += counts[Tally::passes] * (1 + program_->blocks[block].length);
        work += counts[Tally::lanes] * (1 + program_->blocks[block].length);
        accesses += counts[Tally::lanes] * program_->site_count(block);
    }
    const auto races = [&](const Site& site) {
        return site.is_raced && tally.block(site.block)[Tally::lanes] > 0;
    };
    if (!program_->races.empty() && std::ranges::any_of(program_->sites, races))
        add_racer(launch_order(box.origin, grid_));
    if (length > longest_) {
        longest_ = length;
        slowest_.counts() = tally.counts();
    }
    const std::uint64_t volume = box.volume();
    const double groups = times * static_cast<double>(volume);
    add_counts(total_.counts(), tally.counts(), groups);
    groups_ += groups;
    work_ += groups * work;
    squares_ += groups * work * work;
    heaviest_ = std::max(heaviest_, work);

    const Size3 central = box.nearest_to({(grid_[0] - 1) / 2, (grid_[1] - 1) / 2, (grid_[2] - 1) / 2});
    const auto number = static_cast<int>(classes_per_doubling * std::log2(std::clamp(work, 1.0, 1e300)));
    GroupClass& kind = classes_.try_emplace(number, GroupClass{.central = central}).first->second;
    kind.groups += groups;
    kind.work += groups * work;
    kind.accesses += groups * accesses;
    if (remoteness(central) < remoteness(kind.central)) kind.central = central;
    // These are the lots that the luckiest of so many groups would draw.
    const Word seed = scramble(box.origin[0] + scramble(box.origin[1] + scramble(box.origin[2] + 1)));
    for (std::uint64_t i = 0, lot = 0; i < std::min<std::uint64_t>(volume, most_examples); ++i) {
        const Word draw = scramble(seed + i);
        lot += draw / volume;
        add_example(kind, lot, box.group_at(draw % volume));
    }
}

void GroupCounts::merge(const GroupCounts& other, double times) {
    if (other.first_racer_) add_racer(*other.first_racer_);
    if (other.longest_ > longest_) {
        longest_ = other.longest_;
        slowest_.counts() = other.slowest_.counts();
    }
    add_counts(total_.counts(), other.total_.counts(), times);
    groups_ += times * other.groups_;
    work_ += times * other.work_;
    squares_ += times * other.squares_;
    heaviest_ = std::max(heaviest_, other.heaviest_);
    for (const auto& [number, more] : other.classes_) {
        GroupClass& kind = classes_.try_emplace(number, GroupClass{.central = more.central}).first->second;
        kind.groups += times * more.groups;
        kind.work += times * more.work;
        kind.accesses += times * more.accesses;
        if (remoteness(more.central) < remoteness(kind.central)) kind.central = more.central;
        for (const auto& [lot, group] : more.examples)
            add_example(kind, lot / static_cast<Word>(std::clamp(times, 1.0, 1e18)), group);
    }
}

double GroupCounts::deviation() const {
    const double mean = work_ / groups_;
    return std::sqrt(std::max((squares_ / groups_) - (mean * mean), 0.0));
}

Size3 GroupCounts::typical_group() const {
    double busiest = 0;
    for (const auto& [number, kind] : classes_) busiest = std::max(busiest, kind.accesses);
    return std::ranges::min_element(classes_, {},
                                    [&](const auto& entry) {
                                        return remoteness(entry.second.central) +
                                               (entry.second.accesses < busiest / 3 ? 3 : 0);
                                    })
        ->second.central;
}

}  // namespace perfcast::emulate
