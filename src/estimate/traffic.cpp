// The bytes that reach each level of the memory hierarchy. Reuse within a group comes from its miss curve,
// and reuse between groups from how footprints grow over a run of groups in launch order.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "estimate/model.hpp"

namespace perfcast::model {
namespace {

/// Imperfect replacement and drift between groups leave about this much of a cache for data that is reused.
constexpr double effective_capacity = 0.75;
constexpr double tags_per_cycle = 4;
constexpr double addresses_per_cycle = 16;

double miss_ratio_at(const MissCurve& curve, double bytes) {
    const auto* above = std::ranges::upper_bound(miss_curve_bytes, bytes);
    if (above == miss_curve_bytes.begin()) return curve.front();
    const auto i = std::min(static_cast<std::size_t>(above - miss_curve_bytes.begin()), curve.size() - 1);
    const double top = i + 1 == curve.size() ? 16 * miss_curve_bytes[i - 1] : miss_curve_bytes[i];
    return std::lerp(
        curve[i - 1], curve[i],
        std::min(std::log(bytes / miss_curve_bytes[i - 1]) / std::log(top / miss_curve_bytes[i - 1]), 1.0));
}

/// The share of a working set that a cache still holds when its turn comes again.
double retained(double working_set, double cache_bytes) {
    return std::clamp((1.5 * cache_bytes - working_set) / ((1.5 - effective_capacity) * cache_bytes), 0.0,
                      1.0);
}

double l1_cycles_of(const AccessProfile& access, const Device& device) {
    if (access.space == AddressSpace::constant) return access.bank_cycles;
    if (device.l1_quads_per_cycle > 0) return access.quad_cycles / device.l1_quads_per_cycle;
    if (access.space == AddressSpace::image) return access.quad_cycles;
    return std::max({access.bank_cycles * device.shared_banks * 4 / device.l1_bytes_per_cycle,
                     access.lines / tags_per_cycle,
                     access.requests * device.warp_size / addresses_per_cycle});
}

/// The reads or the writes of one object.
struct Flow {
    const ObjectProfile* object = nullptr;
    double extent = 0;
    double first_touches = 0;  ///< bytes, summed over groups as if they shared nothing
    double refetches = 0;      ///< bytes that groups need again after L2 has lost them
    double l2_bytes = 0;
    double dram_bytes = 0;
    double l1_share = 1;  ///< of one group's L1 misses, those that its neighbours on the SM leave to it
};

class Router {
public:
    Router(const Workload& workload, const Device& device, const Residency& residency, Cache cache)
        : workload_(&workload),
          device_(&device),
          residency_(&residency),
          cache_(cache),
          groups_(workload.range.group_count()) {
        for (const ObjectProfile& object : workload.objects) {
            flows_.push_back({.object = &object, .extent = object.read_extent + device.sector_bytes});
            flows_.push_back({.object = &object, .extent = object.write_extent + device.sector_bytes});
        }
        for (const AccessProfile& access : workload.accesses) {
            const double bytes = access.sectors * device.sector_bytes * access.miss_ratio.back();
            flow_of(access).first_touches += bytes;
            if (access.kind == AccessKind::atomic) flows_[2 * access.object].first_touches += bytes;
        }
    }

    Traffic run() {
        share_l1();
        for (const AccessProfile& access : workload_->accesses) route_to_l2(access);
        route_to_dram(device_->l2_bytes * device_->l2_usable_fraction, device_->l2_bytes);
        if (device_->llc_bytes > 0) {
            traffic_.llc_bytes = traffic_.dram_bytes();
            route_to_dram(device_->llc_bytes, device_->llc_bytes);
        }
        for (std::size_t i = 0; i < workload_->accesses.size(); ++i) {
            const Flow& flow = flow_of(workload_->accesses[i]);
            AccessTraffic& own = traffic_.accesses[i];
            own.l2_miss_ratio = std::min(ratio(flow.dram_bytes, flow.l2_bytes), 1.0);
            own.dram_bytes = flow.dram_bytes * ratio(own.l2_bytes, flow.l2_bytes);
        }
        add_spills();
        return std::move(traffic_);
    }

private:
    Flow& flow_of(const AccessProfile& access) {
        return flows_[(2 * access.object) + (access.kind == AccessKind::load ? 0 : 1)];
    }

    /// The distinct bytes of a run of `count` groups.
    [[nodiscard]] double footprint(const Flow& flow, double count) const {
        const double one = flow.first_touches / groups_;
        // Groups that follow others take over their private memory.
        if (flow.object->space == AddressSpace::private_)
            return one * std::min(count, residency_->concurrent);
        double overlapping = one;
        double span = flow.object->group_span + device_->sector_bytes;
        bool is_regular = flow.object->group_span > 0;
        for (std::size_t d = 0; d < 3; ++d) {
            const double along = std::clamp(count, 1.0, static_cast<double>(workload_->range.groups()[d]));
            count /= along;
            overlapping *= 1 + ((along - 1) * flow.object->fresh_share[d]);
            span += (along - 1) * flow.object->group_shift[d];
            is_regular &= along == 1 || flow.object->group_shift[d] > 0 || flow.object->fresh_share[d] == 0;
        }
        return std::min({overlapping, flow.extent, is_regular && count < groups_ ? span : HUGE_VAL});
    }

    [[nodiscard]] double working_set(double count) const {
        double bytes = 0;
        for (std::size_t i = 0; i < flows_.size(); i += 2)
            bytes += std::max(footprint(flows_[i], count), footprint(flows_[i + 1], count));
        return bytes;
    }

    /// The groups on an SM are scattered over the running ones, and only some of them read the same data.
    void share_l1() {
        for (Flow& flow : flows_) {
            if (flow.first_touches == 0) continue;
            const double kinds =
                std::max(footprint(flow, residency_->concurrent) / (flow.first_touches / groups_), 1.0);
            const double kinds_on_sm = kinds * (1 - std::pow(1 - (1 / kinds), residency_->resident));
            flow.l1_share = std::min(kinds_on_sm / residency_->resident, 1.0);
            // A small table stays in L1 from one group to the next.
            const double all = footprint(flow, groups_);
            flow.l1_share = std::lerp(
                flow.l1_share, std::min(flow.l1_share, all * residency_->busy_sms / flow.first_touches),
                retained(2 * all, residency_->l1_bytes));
        }
    }

    void route_to_l2(const AccessProfile& access) {
        AccessTraffic& own = traffic_.accesses.emplace_back();
        if (access.space == AddressSpace::local) {
            const double turns = access.kind == AccessKind::atomic
                                     ? 2 * std::max(access.bank_cycles, access.same_address_turns)
                                     : access.bank_cycles;
            own.l1_cycles = turns * device_->shared_banks * 4 / device_->shared_bytes_per_cycle;
            traffic_.shared_cycles += own.l1_cycles;
            return;
        }
        const double bytes = access.sectors * device_->sector_bytes;
        own.l1_cycles = l1_cycles_of(access, *device_);
        traffic_.l1_cycles += own.l1_cycles;
        traffic_.l1_bytes += bytes;

        // Stores write through, and atomics happen in L2.
        Flow& flow = flow_of(access);
        own.l1_miss_ratio = 1;
        if (access.kind == AccessKind::load) {
            const double alone =
                miss_ratio_at(access.miss_ratio, residency_->l1_bytes / residency_->resident);
            const double first = std::min(access.miss_ratio.back(), alone);
            const bool is_table = retained(2 * flow.extent, residency_->l1_bytes) == 1;
            own.l1_miss_ratio = (first * flow.l1_share) + (is_table ? 0 : alone - first);
            traffic_.l1_read_bytes += bytes;
        } else if (access.kind == AccessKind::store) {
            traffic_.l1_write_hit_bytes +=
                bytes * (1 - miss_ratio_at(access.miss_ratio, residency_->l1_bytes / residency_->resident));
        }
        own.l2_bytes = bytes * own.l1_miss_ratio;
        flow.l2_bytes += own.l2_bytes;
        (access.kind == AccessKind::load ? traffic_.l2_read_bytes : traffic_.l2_write_bytes) += own.l2_bytes;
    }

    /// The longest run of groups whose data fits in the cache. Groups that run together share data anyway.
    [[nodiscard]] double reuse_window(double bytes) const {
        double fits = residency_->concurrent;
        double too_many = groups_;
        if (working_set(too_many) <= bytes) return groups_;
        for (int step = 0; step < 16; ++step) {
            const double middle = std::sqrt(fits * too_many);
            (working_set(middle) <= bytes ? fits : too_many) = middle;
        }
        return fits;
    }

    /// `shared_bytes` is the part of `whole_bytes` that data which every SM reads can fill.
    void route_to_dram(double shared_bytes, double whole_bytes) {
        const double window = reuse_window(shared_bytes * effective_capacity);
        const double all = working_set(groups_);
        // Data that one SM reads is copied between partitions half the time.
        const double own_bytes = std::midpoint(shared_bytes, whole_bytes);
        const double overflow = 1 - retained(working_set(residency_->concurrent), own_bytes);
        for (Flow& flow : flows_) flow.refetches = 0;
        for (const AccessProfile& access : workload_->accesses) {
            const double again = miss_ratio_at(access.miss_ratio, own_bytes / residency_->concurrent) -
                                 access.miss_ratio.back();
            flow_of(access).refetches +=
                overflow * std::max(again, 0.0) * access.sectors * device_->sector_bytes;
        }
        const double still_there = cache_ == Cache::warm ? retained(all, own_bytes) : 0;
        traffic_.dram_read_bytes = 0;
        traffic_.dram_write_bytes = 0;
        for (std::size_t i = 0; i < flows_.size(); ++i) {
            Flow& flow = flows_[i];
            const double distinct = footprint(flow, groups_);
            const double windowed = std::max(footprint(flow, window) * groups_ / window, distinct);
            // Scattered accesses hit only as far as their object fits, however many groups run together.
            const double scattered =
                is_scattered(i) ? flow.first_touches *
                                      std::max(1 - (shared_bytes * effective_capacity / flow.extent), 0.0)
                                : 0;
            const bool stays = flow.object->space == AddressSpace::private_ ||
                               (is_scattered(i) && flow.extent < shared_bytes * effective_capacity);
            const double again = flow.refetches * ratio(windowed, flow.first_touches) *
                                 (1 - retained(4 * flow.extent, shared_bytes));
            flow.dram_bytes =
                ((stays ? distinct : std::max(windowed, scattered)) + again) * (1 - still_there);
            (i % 2 == 0 ? traffic_.dram_read_bytes : traffic_.dram_write_bytes) += flow.dram_bytes;
        }
    }

    [[nodiscard]] bool is_scattered(std::size_t flow) const {
        const ObjectProfile& object = *flows_[flow].object;
        return object.group_span > flows_[flow].extent / 2 &&
               std::ranges::any_of(workload_->accesses, [&](const AccessProfile& access) {
                   return access.object == flow / 2 && access.data_dependent;
               });
    }

    void add_spills() {
        const double warp_bytes = 4 * device_->warp_size;
        double each_way = 0;
        for (const BlockProfile& block : workload_->blocks)
            each_way += block.warps * spills_of(block, *residency_) * warp_bytes;
        const double on_sm =
            residency_->spilled * warp_bytes * residency_->warps_per_group * residency_->resident;
        traffic_.spill_miss_ratio = 1 - retained(on_sm, residency_->l1_bytes);
        traffic_.l1_bytes += 2 * each_way;
        traffic_.l1_read_bytes += each_way;
        traffic_.l1_cycles += 2 * each_way / device_->l1_bytes_per_cycle;
        traffic_.l2_read_bytes += each_way * traffic_.spill_miss_ratio;
        traffic_.l2_write_bytes += each_way;
        const double lost = 1 - retained(on_sm * residency_->busy_sms, device_->l2_bytes);
        traffic_.dram_read_bytes += each_way * traffic_.spill_miss_ratio * lost;
        traffic_.dram_write_bytes += each_way * lost;
    }

    const Workload* workload_;
    const Device* device_;
    const Residency* residency_;
    Cache cache_;
    double groups_;
    std::vector<Flow> flows_;  ///< reads, then writes, of each object
    Traffic traffic_;
};

}  // namespace

Traffic route_traffic(const Workload& workload, const Device& device, const Residency& residency,
                      Cache cache) {
    return Router(workload, device, residency, cache).run();
}

}  // namespace perfcast::model
