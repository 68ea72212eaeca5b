// How a warp's addresses fall on sectors, cache lines and banks.
#pragma once

#include <utility>

#include <llvm/ADT/DenseMap.h>

#include "emulate/observe/observer.hpp"

namespace perfcast::emulate {

class CoalescingObserver : public Observer {
public:
    explicit CoalescingObserver(const Program& program)
        : target_(program.target), last_(program.sites.size()) {}

    void on_access(const Access& access) override;
    void on_group_started() override { ++group_; }

    /// Since the last call, over the alignments that the box had at the time.
    bool has_averaged() { return std::exchange(has_averaged_, false); }

    using RequestCost = std::array<double, counter::swaps>;

    /// Warps mostly repeat a site's last request, moved by some bytes.
    struct Pattern {
        Word lanes = 0;
        std::array<Word, 64> offsets{};  ///< from the first active lane's address
        std::uint64_t group = 0;         ///< the last in which it was seen
        llvm::SmallDenseMap<Word, RequestCost, 4> by_alignment;
    };

private:
    Target target_;
    std::uint64_t group_ = 1;
    bool has_averaged_ = false;
    std::vector<std::unique_ptr<Pattern>> last_;  ///< by site
};

}  // namespace perfcast::emulate
