#include "emulate/observe/bounds.hpp"

#include "emulate/address_map.hpp"

namespace perfcast::emulate {
namespace {

/// Keeps sums of wild offsets from overflowing.
constexpr std::int64_t farthest = std::int64_t{1} << 62U;

Extent covering(std::int64_t lowest, std::int64_t highest, unsigned bytes) {
    return {.begin = std::clamp(lowest, -farthest, farthest),
            .end = std::clamp(highest, -farthest, farthest) + bytes};
}

PERFCAST_VECTORISED Extent extent_from(Word base, const Access& access) {
    const Word some_active = access.addresses[access.lanes.mask.begin()];
    auto lowest = static_cast<std::int64_t>(some_active - base);
    std::int64_t highest = lowest;
    for (unsigned start = access.lanes.begin; start < access.lanes.end; start += chunk_lanes) {
        const Word lanes = access.lanes.mask.bits(start, chunk_lanes);
        const Word* addresses = access.addresses + start;
        for (Word i = 0; i < chunk_lanes; ++i) {
            const Word is_active = -((lanes >> i) & 1U);
            const auto offset =
                static_cast<std::int64_t>(((addresses[i] & is_active) | (some_active & ~is_active)) - base);
            lowest = std::min(lowest, offset);
            highest = std::max(highest, offset);
        }
    }
    return covering(lowest, highest, access.bytes);
}

}  // namespace

void BoundsObserver::include(Extent& reached, const Extent& more) {
    if (more.end > reached.end) ++discoveries_;
    reached.include(more);
}

void BoundsObserver::on_access(const Access& access) {
    std::map<Index, Extent>& reached = reached_[access.index];
    if (access.site.objects.size() == 1) {
        const Index object = access.site.objects.front();
        include(reached[object], extent_from(program_->objects[object].base, access));
        return;
    }
    access.lanes.mask.for_each([&](unsigned lane) {
        const Index object = object_at(*program_, access.site, access.addresses[lane]);
        const auto offset =
            static_cast<std::int64_t>(access.addresses[lane] - program_->objects[object].base);
        include(reached[object], covering(offset, offset, access.bytes));
    });
}

std::vector<Extent> BoundsObserver::extents(std::optional<AccessKind> except) const {
    std::vector<Extent> extents(program_->objects.size());
    for (std::size_t site = 0; site < reached_.size(); ++site) {
        if (program_->sites[site].kind == except) continue;
        for (const auto& [object, extent] : reached_[site]) extents[object].include(extent);
    }
    return extents;
}

}  // namespace perfcast::emulate
