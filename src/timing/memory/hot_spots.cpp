// What atomics, loads and stores cost where they meet on few addresses.
#include <algorithm>
#include <numeric>

#include "device/core_clock.hpp"
#include "timing/memory/flows.hpp"
#include "timing/memory/rates.hpp"

namespace perfcast::timing {
namespace {

/// Compilers merge a warp's updates where they can see that the address is the same.
double turns_of(const AccessProfile& access) {
    const bool is_merged = access.is_associative && !access.data_dependent &&
                           access.useful_bytes <= access.requests * access.bytes;
    return is_merged ? access.requests : access.same_address_turns;
}

bool is_double(const AccessProfile& access) {
    return access.is_floating && access.bytes == 8;
}

/// The cycles that a warp's doubles take in the SM's FP64 pipe.
double double_cycles(const AccessProfile& access, const Device& device) {
    return is_double(access) ? device.warp_size / device.fp64_lanes : 0;
}

/// Data tends to favour some addresses. How often a warp's lanes meet in a line tells how many lines count.
double favoured_bytes(const AccessProfile& access, const Hardware& gpu) {
    const double lanes = ratio(access.lanes, access.requests);
    const double met = ratio(access.lines, access.requests);
    // Lanes that all meet may have neighbouring data, and say nothing of other warps.
    if (!access.data_dependent || met < 2 || met > 0.9 * lanes) return HUGE_VAL;
    double lines = met;
    for (int step = 0; step < 20; ++step) lines = met / (1 - std::pow(1 - (1 / lines), lanes));
    return gpu.fitted.favoured_spread * lines * gpu.line_bytes;
}

/// In whichever units of L2 it falls.
double l2_atomic_cycles(const AccessProfile& access, double double_turn, const Hardware& gpu) {
    const double per_sector = is_double(access) ? double_turn : 1;
    const double turn = access.is_floating ? gpu.fitted.floating_turn : gpu.fitted.integer_turn;
    return gpu.atomic_cycles * gpu.fitted.atomic_stretch *
           std::max(access.sectors * per_sector,
                    access.requests + ((turns_of(access) - access.requests) * turn));
}

double addresses_written(const AccessProfile& access, const Workload& workload) {
    const ObjectProfile& object = workload.objects[access.object];
    return std::max(std::min(object.write_extent, object.distinct_written.value_or(HUGE_VAL)) / access.bytes,
                    1.0);
}

/// Each update of an address waits for the one before it.
double chain_cycles(const AccessProfile& access, const Scenario& scenario) {
    const Parameters& fitted = scenario.gpu.fitted;
    const double updates = turns_of(access) * ratio(access.useful_bytes, access.requests * access.bytes);
    return updates / addresses_written(access, scenario.workload) * scenario.gpu.atomic_cycles *
           fitted.atomic_stretch * (access.is_floating ? fitted.floating_chain : fitted.integer_chain);
}

/// A compare-and-swap succeeds only with a value that was read after the last success at its address. So each
/// success takes a round trip, behind the tries of all the warps that wait there.
double retry_cycles(const AccessProfile& access, const Scenario& scenario) {
    if (access.retrying_lanes == 0) return 0;
    const double addresses = addresses_written(access, scenario.workload);
    const double groups = scenario.workload.range.group_count();
    const double warps = std::min(access.retrying_lanes / groups, scenario.residency.warps_per_group);
    const double waiting = scenario.residency.concurrent * warps / addresses;
    const double round_trip =
        MemoryRates(scenario.gpu, core_clock_mhz(scenario.gpu, scenario.conditions)).l2_latency;
    return access.retrying_lanes / addresses *
           std::max(round_trip, waiting * scenario.gpu.fitted.swap_cycles);
}

/// Returns the cycles of the busiest unit, and shares them out among the accesses.
double add_atomics(const Scenario& scenario, const Flows& flows, Traffic& traffic) {
    const Workload& workload = scenario.workload;
    std::vector<double> by_access(workload.accesses.size());
    std::vector<double> by_object(workload.objects.size());
    std::vector<double> favoured(by_object.size());
    std::vector<double> chains(by_object.size());
    const Parameters& fitted = scenario.gpu.fitted;
    double busiest = 0;
    for (std::size_t i = 0; i < by_access.size(); ++i) {
        const AccessProfile& access = workload.accesses[i];
        if (access.kind != AccessKind::atomic || access.space == AddressSpace::local) continue;
        favoured[access.object] = std::max(favoured[access.object], favoured_bytes(access, scenario.gpu));
        by_object[access.object] += by_access[i] = l2_atomic_cycles(access, fitted.double_turn, scenario.gpu);
        chains[access.object] += chain_cycles(access, scenario);
        busiest += l2_atomic_cycles(access, fitted.spread_double_turn, scenario.gpu) / fitted.atomic_units;
    }
    const double all = std::reduce(by_object.begin(), by_object.end());
    for (std::size_t i = 0; i < by_object.size(); ++i) {
        // Groups with tables of their own each favour other lines.
        const ObjectProfile& object = workload.objects[i];
        const double tables = object.group_shift[0] > 0 ? ratio(object.write_extent, object.group_span) : 1;
        // Lanes may also meet because they are neighbours, and then a group soon moves on to other lines.
        const double reached = flows.footprint(flows.all[(2 * i) + 1], 1) / 2;
        const double bytes =
            std::min(object.write_extent, std::max(favoured[i] * std::max(tables, 1.0), reached));
        busiest = std::max({busiest, chains[i], by_object[i] / std::max(bytes / l2_unit_bytes, 1.0)});
    }
    double cycles = 0;
    for (std::size_t i = 0; i < by_access.size(); ++i) {
        if (by_access[i] == 0) continue;
        cycles += traffic.accesses[i].hot_spot_cycles =
            std::max(busiest * by_access[i] / all, retry_cycles(workload.accesses[i], scenario));
    }
    return cycles;
}

double store_turns(const Flow& writes, const Flow& reads, const Hardware& gpu) {
    // A sector that is written in part and read again has to be put together each time.
    const double rewrites = reads.first_touches > 0 ? gpu.fitted.rewrite_turns * writes.partial_sectors : 0;
    return (((writes.l2_bytes - reads.atomic_bytes) / gpu.sector_bytes) + rewrites) * gpu.fitted.store_turn *
           gpu.atomic_cycles;
}

}  // namespace

double shared_atomic_cycles(const AccessProfile& access, const Scenario& scenario) {
    const Hardware& gpu = scenario.gpu;
    const double turns = std::max(access.bank_cycles, turns_of(access));
    if (!access.is_floating || gpu.vendor != Vendor::nvidia) return gpu.fitted.shared_atomic_turn * turns;
    // Where warps share the addresses too, most tries fail.
    const double room = scenario.workload.objects[access.object].write_extent / access.bytes;
    const double failing =
        std::clamp(1 - (room / static_cast<double>(scenario.workload.range.group_size())), 0.25, 1.0);
    const double repeats = std::max(access.same_address_turns - access.requests, 0.0);
    return (access.requests + (gpu.fitted.repeat_share * repeats)) * failing *
           std::max(gpu.fitted.retry_cycles, 4 * double_cycles(access, gpu));
}

void add_hot_spots(const Scenario& scenario, const Flows& flows, Traffic& traffic) {
    traffic.atomic_cycles = add_atomics(scenario, flows, traffic);

    const Hardware& gpu = scenario.gpu;
    std::size_t busiest = 0;
    for (std::size_t i = 0; i < flows.all.size(); ++i) {
        const Flow& flow = flows.all[i];
        if (flow.object->space != AddressSpace::global) continue;
        const double turns = flow.is_write ? store_turns(flow, flows.all[i - 1], gpu)
                                           : gpu.fitted.load_turn * flow.l2_bytes / gpu.sector_bytes;
        const double cycles = turns / std::max(flow.extent / l2_unit_bytes, 1.0);
        if (cycles > traffic.hot_spot_cycles)
            std::tie(traffic.hot_spot_cycles, busiest) = std::pair(cycles, i);
    }
    for (std::size_t i = 0; i < traffic.accesses.size(); ++i) {
        const AccessProfile& access = scenario.workload.accesses[i];
        if (access.kind == AccessKind::atomic || Flows::index_of(access) != busiest) continue;
        traffic.accesses[i].hot_spot_cycles =
            traffic.hot_spot_cycles * ratio(traffic.accesses[i].l2_bytes, flows.all[busiest].l2_bytes);
    }
}

}  // namespace perfcast::timing
