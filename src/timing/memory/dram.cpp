// What misses L2, and how long DRAM takes over it. The simulated cache says that where the recorded addresses
// reach far enough. Elsewhere it follows from the longest run of groups whose footprint fits.
#include <algorithm>
#include <numeric>

#include "timing/memory/flows.hpp"

namespace perfcast::timing {
namespace {

/// What one flow takes from behind a cache.
struct Misses {
    double wanted = 0;  ///< bytes
    double read = 0;
    double written = 0;
    double page_misses = 0;

    [[nodiscard]] double moved() const { return read + written; }
};

class CacheLevel {
public:
    /// `shared_bytes` is the part of `whole_bytes` that data which every SM reads can fill.
    CacheLevel(const Scenario& scenario, const Flows& flows, const CacheLocality& simulated,
               double shared_bytes, double whole_bytes)
        : scenario_(&scenario),
          fitted_(&scenario.gpu.fitted),
          flows_(&flows),
          simulated_(&simulated),
          groups_(scenario.workload.range.group_count()),
          shared_bytes_(shared_bytes),
          // Data that one SM reads is copied between partitions half the time.
          own_bytes_(std::midpoint(shared_bytes, whole_bytes)),
          whole_bytes_(whole_bytes),
          window_(reuse_window(shared_bytes * fitted_->effective_capacity)),
          overflow_(1 - flows.retained(flows.working_set(scenario.residency.concurrent), own_bytes_)) {}

    [[nodiscard]] std::vector<Misses> misses(Cache cache) const {
        const std::vector<double> refetches = own_refetches();
        const double missing =
            cache == Cache::warm ? 1 - flows_->retained(flows_->working_set(groups_), own_bytes_) : 1;
        std::vector<Misses> all;
        Misses sum;
        for (std::size_t i = 0; i < flows_->all.size(); ++i) {
            const Flow& flow = flows_->all[i];
            if (crosses_link(*flow.object, scenario_->gpu)) {
                all.emplace_back();
                continue;
            }
            const auto known = simulated_->find(i);
            Misses own = known != simulated_->end() ? from_simulation(flow, known->second)
                                                    : from_footprints(flow, refetches[i]);
            if (flow.is_write) {
                // A sector that is written only in part must be read first.
                const bool is_filled = flows_->all[i - 1].first_touches == 0 &&
                                       flow.useful_bytes < 0.9 * flows_->footprint(flow, groups_);
                own.written = own.wanted;
                own.read = is_filled ? own.written : 0;
            }
            for (double* count : {&own.wanted, &own.read, &own.written, &own.page_misses}) *count *= missing;
            sum.read += own.read;
            sum.written += own.written;
            all.push_back(own);
        }
        const double dirty = fitted_->dirty_share * whole_bytes_ *
                             std::pow(ratio(sum.written, sum.moved()), fitted_->dirty_power);
        if (cache == Cache::warm || dirty == 0) return all;
        const double left = 1 - (dirty * std::tanh(sum.written / dirty) / sum.written);
        for (Misses& own : all) {
            // What stays in the cache is not filled either.
            if (own.written == 0) continue;
            for (double* count : {&own.read, &own.written, &own.page_misses}) *count *= left;
        }
        return all;
    }

private:
    /// The longest run of groups whose data fits in the cache. Groups that run together share data anyway.
    [[nodiscard]] double reuse_window(double bytes) const {
        double fits = scenario_->residency.concurrent;
        double too_many = groups_;
        if (flows_->working_set(too_many) <= bytes) return groups_;
        for (int step = 0; step < 12; ++step) {
            const double middle = std::sqrt(fits * too_many);
            (flows_->working_set(middle) <= bytes ? fits : too_many) = middle;
        }
        return fits;
    }

    /// By flow, the bytes that groups need again after the cache has lost them.
    [[nodiscard]] std::vector<double> own_refetches() const {
        std::vector<double> bytes(flows_->all.size());
        for (const AccessProfile& access : scenario_->workload.accesses) {
            if (overflow_ == 0) break;
            const double again = flows_->miss_ratio(access, own_bytes_, scenario_->residency.concurrent,
                                                    fitted_->l2_burst_bytes) -
                                 access.miss_ratio.back();
            bytes[Flows::index_of(access)] +=
                overflow_ * std::max(again, 0.0) * access.sectors * scenario_->gpu.sector_bytes;
        }
        return bytes;
    }

    /// A real cache does not always drop its oldest line, which blurs the size at which data is lost.
    [[nodiscard]] double value_of(const CacheCurve& curve) const {
        const double middle = std::log(fitted_->simulated_capacity * shared_bytes_ / whole_bytes_);
        double sum = 0;
        double weights = 0;
        for (std::size_t i = 0; i < curve.size(); ++i) {
            const double distance = (std::log(cache_shares[i]) - middle) / fitted_->capacity_spread;
            const double weight = std::exp(-distance * distance / 2) + 1e-12;
            sum += weight * curve[i];
            weights += weight;
        }
        return sum / weights;
    }

    [[nodiscard]] Misses from_simulation(const Flow& flow, const FlowLocality& simulated) const {
        const double distinct = flow.distinct.value_or(0);
        const double missed = value_of(simulated.missed_bytes);
        // L1 may have kept what L2 would have lost.
        const double wanted = std::max(std::min(missed, flow.l2_bytes + flow.atomic_bytes), distinct);
        const double growth = std::max(ratio(value_of(simulated.fetched_bytes), missed), 1.0);
        return {.wanted = wanted,
                .read = wanted * std::lerp(1, growth, fitted_->sparse_growth),
                .page_misses = wanted * simulated.page_misses};
    }

    [[nodiscard]] Misses from_footprints(const Flow& flow, double refetches) const {
        if (flow.first_touches == 0) return {};
        const double wanted = missed_bytes(flow, refetches);
        const double sector = scenario_->gpu.sector_bytes;
        // The share of sectors that have no wanted neighbour.
        double sparseness = 0;
        if (flow.object->space != AddressSpace::private_) {
            const double density =
                flows_->footprint(flow, window_) / std::min(flow.extent, flows_->span_of(flow, window_));
            sparseness =
                ratio(flow.lone_sectors, flow.first_touches) * std::clamp(2 * (1 - density), 0.0, 1.0);
        }
        const double lone = flow.is_scattered ? ratio(flow.lone_sectors, flow.first_touches) : sparseness;
        return {.wanted = wanted,
                .read = wanted * (1 + (sector < dram_burst_bytes ? fitted_->sparse_growth * sparseness : 0)),
                .page_misses = wanted * std::lerp(1 / dram_page_bytes, 1 / sector, lone)};
    }

    /// A long loop is seen only at its start, where all is new. What exceeds its object is that object again.
    [[nodiscard]] double passed_again(const Flow& flow) const {
        const double running = scenario_->residency.concurrent;
        const double passes = flow.first_touches / groups_ / flows_->footprint(flow, 1);
        return std::max(passes - 1, 0.0) * flows_->footprint(flow, running) * groups_ / running;
    }

    [[nodiscard]] double missed_bytes(const Flow& flow, double refetches) const {
        const double distinct = flows_->footprint(flow, groups_);
        const double times =
            std::max(ratio(flows_->footprint(flow, window_) * groups_ / window_, distinct), 1.0);
        const double windowed = distinct * std::pow(times, fitted_->refetch_power);
        const double again = refetches * ratio(windowed, flow.first_touches) *
                             (1 - flows_->retained(4 * flow.extent, shared_bytes_));
        // Private memory that L2 cannot hold is written out by every group.
        if (flow.object->space == AddressSpace::private_)
            return refetches + std::lerp(distinct, flow.first_touches, overflow_);
        if (!flow.is_scattered) return again + windowed + (overflow_ * passed_again(flow));
        // Scattered accesses hit only as far as their object fits, however many groups run together.
        const double unheld = 1 - (shared_bytes_ * fitted_->effective_capacity / flow.extent);
        return again + (unheld < 0 ? distinct : std::max(windowed, flow.first_touches * unheld));
    }

    const Scenario* scenario_;
    const Parameters* fitted_;
    const Flows* flows_;
    const CacheLocality* simulated_;
    double groups_;
    double shared_bytes_;
    double own_bytes_;
    double whole_bytes_;
    double window_;    ///< the run of groups that it holds
    double overflow_;  ///< the share of the running groups' data that it cannot hold
};

}  // namespace

double dram_us_per_byte(const Hardware& gpu) {
    // Inline ECC takes its part of the peak.
    return std::max(gpu.fitted.dram_stretch / gpu.dram_efficiency, gpu.dram_traffic_factor) /
           (gpu.dram_gb_per_s * 1e3);
}

void route_to_dram(const Scenario& scenario, const Flows& flows, Cache cache, Traffic& traffic) {
    const Hardware& gpu = scenario.gpu;
    const std::vector<Misses> past_l2 =
        CacheLevel(scenario, flows, scenario.locality.l2, gpu.l2_bytes * gpu.l2_usable_fraction, gpu.l2_bytes)
            .misses(cache);
    std::vector<Misses> last =
        gpu.llc_bytes > 0
            ? CacheLevel(scenario, flows, scenario.locality.llc, gpu.llc_bytes, gpu.llc_bytes).misses(cache)
            : past_l2;
    double llc_bytes = 0;
    double page_misses = 0;
    for (std::size_t i = 0; i < last.size(); ++i) {
        if (gpu.dram_traffic_factor > 1) {
            // The profile's factor is a stream's, whose sectors share their check bits.
            last[i].read += gpu.fitted.ecc_miss_bytes *
                            std::max(last[i].page_misses - (last[i].wanted / dram_page_bytes), 0.0);
            const double pieces = ratio(flows.all[i].lines * gpu.line_bytes, flows.all[i].first_touches);
            last[i].read += gpu.fitted.ecc_piece_share * last[i].wanted * std::max(pieces - 1, 0.0);
        }
        traffic.l2_miss_bytes += flows.all[i].is_write ? 0 : last[i].wanted;
        traffic.dram_read_bytes += last[i].read;
        traffic.dram_write_bytes += last[i].written;
        page_misses += last[i].page_misses;
        llc_bytes += past_l2[i].moved();
    }
    const double written = ratio(traffic.dram_write_bytes, traffic.dram_bytes());
    const double us_per_byte =
        dram_us_per_byte(gpu) * (1 + (gpu.fitted.turnaround * 4 * written * (1 - written)));
    const double llc_us = ratio(llc_bytes, gpu.llc_gb_per_s * 1e3);
    const double own_us = (traffic.dram_bytes() + (gpu.fitted.page_miss_bytes * page_misses)) * us_per_byte;
    traffic.dram_us = std::max(own_us, llc_us);

    for (std::size_t i = 0; i < traffic.accesses.size(); ++i) {
        const AccessProfile& access = scenario.workload.accesses[i];
        AccessTraffic& own = traffic.accesses[i];
        // An atomic is in both flows.
        for (std::size_t index = Flows::index_of(access) - (access.kind == AccessKind::atomic ? 1 : 0);
             index <= Flows::index_of(access); ++index) {
            const double asked = flows.all[index].l2_bytes + flows.all[index].atomic_bytes;
            const double share = ratio(own.l2_bytes, asked);
            own.l2_miss_ratio = std::min(ratio(past_l2[index].wanted, asked), 1.0);
            own.dram_bytes += share * last[index].moved();
            own.dram_us += share * (llc_us > own_us ? llc_us * past_l2[index].moved() / llc_bytes
                                                    : (last[index].moved() + (gpu.fitted.page_miss_bytes *
                                                                              last[index].page_misses)) *
                                                          us_per_byte);
        }
    }
}

}  // namespace perfcast::timing
