// How long one work-group takes when it waits only for its own instructions.
#include <algorithm>
#include <cmath>

#include "estimate/model.hpp"

namespace perfcast::model {
namespace {

constexpr double barrier_cycles = 30;
constexpr double branch_cycles = 14;
constexpr double group_start_cycles = 200;

/// What a block's loads have to wait for, summed over its accesses.
struct Waits {
    double l1_misses = 0;
    double l2_misses = 0;
    double transfer_cycles = 0;  ///< for one warp's requests to pass through L1 or shared memory
    double constant_misses = 0;
};

std::vector<Waits> waits_by_block(const Workload& workload, const Traffic& traffic) {
    std::vector<Waits> waits(workload.blocks.size());
    for (std::size_t i = 0; i < workload.accesses.size(); ++i) {
        const AccessProfile& access = workload.accesses[i];
        const AccessTraffic& own = traffic.accesses[i];
        Waits& block = waits[access.block];
        block.transfer_cycles += ratio(own.l1_cycles, access.requests);
        if (access.space == AddressSpace::local || access.kind == AccessKind::store) continue;
        // A request waits for its slowest sector, so it misses more often than a sector does.
        const double shared_out = std::min(ratio(own.l1_miss_ratio, access.miss_ratio.back()), 1.0);
        const double misses = std::max(own.l1_miss_ratio, access.first_touch_passes * std::sqrt(shared_out));
        (access.space == AddressSpace::constant ? block.constant_misses : block.l1_misses) += misses;
        block.l2_misses += misses * own.l2_miss_ratio;
    }
    return waits;
}

double block_cycles(const BlockProfile& block, const Waits& waits, const Device& device,
                    const Residency& residency, const Traffic& traffic) {
    const Chain& chain = block.chain;
    // Loads that are in flight together wait for one miss between them.
    const double trips = chain.global + std::min(waits.constant_misses, chain.shared);
    const double to_l2 = std::min(waits.l1_misses + waits.constant_misses, trips);
    const double to_dram = std::min(waits.l2_misses, to_l2);
    const double memory = (chain.global * device.l1_latency) +
                          (to_l2 * (device.l2_latency - device.l1_latency)) +
                          (to_dram * (device.dram_latency - device.l2_latency));
    const double arithmetic = (chain.alu * device.alu_latency) + (chain.fp64 * device.fp64_latency) +
                              (chain.special * device.special_latency);

    // A warp has one scheduler's share of the SM.
    double issue = 0;
    for (const auto& [unit, cycles] : pipe_cycles(block.mix, device))
        issue = std::max(issue, cycles * device.schedulers_per_sm);
    const double spills = spills_of(block, residency) *
                          std::lerp(device.l1_latency, device.l2_latency, traffic.spill_miss_ratio) / 8;
    return memory + (chain.shared * device.shared_latency) + (chain.barriers * barrier_cycles) +
           (chain.branches * branch_cycles) + std::max({arithmetic, issue, waits.transfer_cycles}) + spills;
}

}  // namespace

GroupLatency group_latency(const Workload& workload, const Device& device, const Residency& residency,
                           const Traffic& traffic) {
    const std::vector<Waits> waits = waits_by_block(workload, traffic);
    GroupLatency latency{.mean = group_start_cycles, .slowest = group_start_cycles};
    for (std::size_t i = 0; i < workload.blocks.size(); ++i) {
        const BlockProfile& block = workload.blocks[i];
        if (block.passes == 0) continue;
        const double cycles = block_cycles(block, waits[i], device, residency, traffic);
        latency.mean += cycles * block.passes / workload.range.group_count();
        latency.slowest += cycles * block.slowest_group_passes;
    }
    return latency;
}

}  // namespace perfcast::model
