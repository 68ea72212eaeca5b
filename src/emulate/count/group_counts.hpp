// What a set of work-groups does in all, and which kinds of group it has.
#pragma once

#include <map>

#include "emulate/count/boxes.hpp"
#include "emulate/run/tally.hpp"

namespace perfcast::emulate {

/// Groups whose work is within a few percent.
struct GroupClass {
    double groups = 0;
    double work = 0;
    double accesses = 0;
    Size3 central{};                 ///< the nearest to the middle of the grid
    std::map<Word, Size3> examples;  ///< a few, drawn evenly
};

class GroupCounts {
public:
    GroupCounts(const Program& program, const NdRange& range);

    /// `tally` has the counts of one group, and each of `box` does the same `times` over.
    void add(const Box& box, const Tally& tally, double times = 1);
    void merge(const GroupCounts& other, double times = 1);

    [[nodiscard]] const Tally& total() const { return total_; }
    [[nodiscard]] const Tally& slowest() const { return slowest_; }
    [[nodiscard]] const std::map<int, GroupClass>& classes() const { return classes_; }
    /// Near the middle, and of a kind that does much of the accessing.
    [[nodiscard]] Size3 typical_group() const;
    /// The place in the launch of the first that writes what others may act on.
    [[nodiscard]] std::optional<std::uint64_t> first_racer() const { return first_racer_; }

    // Of the groups' work, in instructions of the IR.
    [[nodiscard]] double groups() const { return groups_; }
    [[nodiscard]] double work() const { return work_; }
    [[nodiscard]] double heaviest() const { return heaviest_; }
    [[nodiscard]] double deviation() const;

private:
    void add_racer(std::uint64_t place) { first_racer_ = std::min(place, first_racer_.value_or(place)); }
    [[nodiscard]] double remoteness(const Size3& group) const;

    const Program* program_;
    Size3 grid_;
    Tally total_;
    Tally slowest_;
    std::map<int, GroupClass> classes_;
    std::optional<std::uint64_t> first_racer_;
    double groups_ = 0;
    double work_ = 0;
    double squares_ = 0;
    double heaviest_ = 0;
    double longest_ = -1;  ///< in passes, which is what the slowest is chosen by
};

}  // namespace perfcast::emulate
