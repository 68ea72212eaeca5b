// Reuse within one work-group: its misses in caches of several sizes, and the sectors that it touches.
#pragma once

#include <llvm/ADT/DenseMap.h>

#include "emulate/observe/observer.hpp"

namespace perfcast::emulate {

/// Each cache is first-in, first-out, so a line is present until enough others have been brought in. That
/// needs only a clock for each cache, and skipped iterations just advance the clocks.
class ReuseObserver : public Observer {
public:
    explicit ReuseObserver(const Program& program);

    void on_access(const Access& access) override;
    void on_skipped(const double* counters) override;

    /// By object, the share of the sectors touched here that `other` did not touch; nothing where none were.
    [[nodiscard]] std::vector<std::optional<double>> share_not_in(const ReuseObserver& other) const;

private:
    static constexpr std::size_t finite_caches = miss_curve_bytes.size() - 1;

    struct Line {
        std::array<std::uint32_t, finite_caches> arrived{};
        std::array<std::uint8_t, finite_caches> present{};  ///< a bit for each sector
        std::uint8_t touched = 0;
        std::uint8_t written = 0;
        Index object = 0;
    };

    /// Returns whether any of `sectors` is new to the group.
    bool touch(const Access& access, unsigned lane, Word line_number, std::uint8_t sectors);

    const Program* program_;
    std::array<std::uint32_t, finite_caches> capacity_{};  ///< in lines
    std::array<std::uint32_t, finite_caches> clock_{};
    llvm::DenseMap<Word, Line> lines_;
};

}  // namespace perfcast::emulate
