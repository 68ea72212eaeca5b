// The bytes of each object that each site reaches.
#pragma once

#include <map>

#include "emulate/observe/observer.hpp"

namespace perfcast::emulate {

/// Offsets from an object's start, which are negative before it.
struct Extent {
    std::int64_t begin = std::numeric_limits<std::int64_t>::max();
    std::int64_t end = std::numeric_limits<std::int64_t>::min();

    [[nodiscard]] bool empty() const { return end <= begin; }
    [[nodiscard]] double size() const {
        return empty() ? 0 : static_cast<double>(end) - static_cast<double>(begin);
    }
    void include(const Extent& other) {
        begin = std::min(begin, other.begin);
        end = std::max(end, other.end);
    }
};

class BoundsObserver : public Observer {
public:
    explicit BoundsObserver(const Program& program) : program_(&program), reached_(program.sites.size()) {}

    void on_access(const Access& access) override;
    [[nodiscard]] std::uint64_t discoveries() const override { return discoveries_; }

    /// By object, and empty for a site that never ran.
    [[nodiscard]] const std::map<Index, Extent>& reached_by(Index site) const { return reached_[site]; }

    /// By object, over the sites of every kind but `except`.
    [[nodiscard]] std::vector<Extent> extents(std::optional<AccessKind> except = std::nullopt) const;

private:
    void include(Extent& reached, const Extent& more);

    const Program* program_;
    std::uint64_t discoveries_ = 0;
    std::vector<std::map<Index, Extent>> reached_;
};

}  // namespace perfcast::emulate
