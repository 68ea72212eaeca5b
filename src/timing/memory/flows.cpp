#include "timing/memory/flows.hpp"

#include <algorithm>

namespace perfcast::timing {

Flows::Flows(const Scenario& scenario)
    : scenario_(&scenario), groups_(scenario.workload.range.group_count()) {
    const double sector = scenario.gpu.sector_bytes;
    for (const ObjectProfile& object : scenario.workload.objects) {
        all.push_back(
            {.object = &object, .extent = object.read_extent + sector, .distinct = object.distinct_read});
        all.push_back({.object = &object,
                       .is_write = true,
                       .extent = object.write_extent + sector,
                       .distinct = object.distinct_written});
    }
    for (const AccessProfile& access : scenario.workload.accesses) {
        const double bytes = access.sectors * sector * access.miss_ratio.back();
        const auto add = [&](Flow& flow) {
            flow.first_touches += bytes;
            flow.lone_sectors += bytes * std::clamp((2 * ratio(access.lines, access.sectors)) - 1, 0.0, 1.0);
            flow.lines += access.lines * access.miss_ratio.back();
            flow.useful_bytes += access.useful_bytes;
            flow.is_scattered |= access.data_dependent && flow.object->group_span > flow.extent / 2;
        };
        add(all[index_of(access)]);
        if (access.kind == AccessKind::atomic) add(all[2 * access.object]);
    }
    for (Flow& flow : all) {
        if (flow.distinct == 0) flow.distinct.reset();
        if (!flow.distinct) continue;
        // What a group reads after it has written it does not come from behind the caches.
        if (!flow.is_write && flow.first_touches < *flow.distinct)
            flow.distinct =
                std::max(flow.first_touches, *flow.distinct - flow.object->distinct_written.value_or(0));
        flow.first_touches = std::max(flow.first_touches, *flow.distinct);
        if (flow.first_touches > 0) flow.correction = *flow.distinct / footprint(flow, groups_);
    }
}

double Flows::footprint(const Flow& flow, double count) const {
    const double one = flow.first_touches / groups_;
    // Groups that follow others take over their private memory.
    if (flow.object->space == AddressSpace::private_)
        return one * std::min(count, scenario_->residency.concurrent);
    const double part = count < groups_ ? std::log(std::max(count, 1.0)) / std::log(groups_) : 1;
    double overlapping = one;
    const double span = span_of(flow, count);
    // The step between two neighbours must be able to explain how far the launch reaches.
    bool is_regular = flow.object->group_span > 0 && 2 * span_of(flow, groups_) > flow.extent;
    for (std::size_t d = 0; d < 3; ++d) {
        const double along =
            std::clamp(count, 1.0, static_cast<double>(scenario_->workload.range.groups()[d]));
        count /= along;
        overlapping *= 1 + ((along - 1) * flow.object->fresh_share[d]);
        is_regular &= along == 1 || flow.object->group_shift[d] > 0 || flow.object->fresh_share[d] == 0;
    }
    const double bytes =
        std::min({overlapping, flow.extent, is_regular && count < groups_ ? span : HUGE_VAL});
    // One group's bytes are known, and so are the whole launch's. The correction grows between the two.
    return std::min(bytes * std::pow(flow.correction, part), flow.distinct.value_or(HUGE_VAL));
}

double Flows::span_of(const Flow& flow, double count) const {
    double span = flow.object->group_span + scenario_->gpu.sector_bytes;
    for (std::size_t d = 0; d < 3; ++d) {
        const double along =
            std::clamp(count, 1.0, static_cast<double>(scenario_->workload.range.groups()[d]));
        count /= along;
        span += (along - 1) * flow.object->group_shift[d];
    }
    return span;
}

double Flows::working_set(double count) const {
    double bytes = 0;
    for (std::size_t i = 0; i < all.size(); i += 2)
        bytes += std::max(footprint(all[i], count), footprint(all[i + 1], count));
    return bytes;
}

double Flows::miss_ratio(const AccessProfile& access, double cache_bytes, double groups,
                         double burst_bytes) const {
    // A warp runs in bursts, so what it has just read is there however many compete.
    const double bytes = std::max(cache_bytes / groups,
                                  std::min(burst_bytes * scenario_->residency.warps_per_group, cache_bytes));
    const MissCurve& curve = access.miss_ratio;
    const auto* above = std::ranges::upper_bound(miss_curve_bytes, bytes);
    if (above == miss_curve_bytes.begin()) return curve.front();
    const auto i = std::min(static_cast<std::size_t>(above - miss_curve_bytes.begin()), curve.size() - 1);
    const double top = i + 1 == curve.size() ? 16 * miss_curve_bytes[i - 1] : miss_curve_bytes[i];
    return std::lerp(
        curve[i - 1], curve[i],
        std::min(std::log(bytes / miss_curve_bytes[i - 1]) / std::log(top / miss_curve_bytes[i - 1]), 1.0));
}

double Flows::retained(double working_set, double cache_bytes) const {
    constexpr double all_lost = 1.5;
    return std::clamp(
        (all_lost - (working_set / cache_bytes)) / (all_lost - scenario_->gpu.fitted.effective_capacity), 0.0,
        1.0);
}

}  // namespace perfcast::timing
