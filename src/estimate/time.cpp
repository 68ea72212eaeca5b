// The time that each limit alone would take, and how they combine.
#include <algorithm>
#include <cmath>

#include "estimate/model.hpp"

namespace perfcast::model {
namespace {

// Limits overlap imperfectly. Combining them by a p-norm lets the largest lead, and adds most where they are
// close.
constexpr double throughput_norm = 4;
constexpr double latency_norm = 2;

constexpr double cycles_per_group_dispatch = 1.2;
constexpr double cycles_per_contended_atomic = 2.5;
constexpr double atomic_units = 32;

double norm(std::initializer_list<double> values, double p) {
    const double largest = std::max(values);
    double sum = 0;
    for (const double value : values) sum += std::pow(ratio(value, largest), p);
    return largest * std::pow(sum, 1 / p);
}

/// Atomics on one line take turns in one unit of L2.
double atomic_cycles(const Workload& workload, const Device& device) {
    double cycles = 0;
    for (const AccessProfile& access : workload.accesses) {
        if (access.kind != AccessKind::atomic || access.space == AddressSpace::local) continue;
        // Compilers merge a warp's updates where they can see that the address is the same.
        const double turns =
            access.data_dependent ? std::max(access.same_address_turns, access.sectors) : access.sectors;
        cycles +=
            turns * cycles_per_contended_atomic /
            std::clamp(workload.objects[access.object].write_extent / device.line_bytes, 1.0, atomic_units);
    }
    return cycles;
}

InstructionMix count_instructions(const Workload& workload, const Residency& residency) {
    InstructionMix total;
    for (const BlockProfile& block : workload.blocks) {
        total.add(block.mix, block.warps);
        total.memory += 2 * spills_of(block, residency) * block.warps;
    }
    return total;
}

double launch_us(const Device& device, Timer timer) {
    if (timer == Timer::profiler) return device.profiler_launch_us;
    return timer == Timer::batch ? device.batch_launch_us : device.event_launch_us;
}

}  // namespace

std::map<std::string, double> pipe_cycles(const InstructionMix& mix, const Device& device) {
    const auto cycles = [&](double instructions, double lanes) {
        return instructions * device.warp_size / lanes;
    };
    // Integer multiplies run in the floating-point pipe.
    return {{"issue", mix.instructions() / device.issue_per_cycle},
            {"fp32", cycles(mix.fp32 + mix.int_multiply, device.fp32_lanes)},
            {"fp64", cycles(mix.fp64, device.fp64_lanes)},
            {"fp16", cycles(2 * mix.fp16, device.fp16_lanes)},
            {"integer", std::max(cycles(mix.integer, device.int_lanes),
                                 cycles(mix.int_multiply, device.int_multiply_lanes))},
            {"special_function",
             cycles(mix.special, device.special_lanes) + cycles(mix.convert, device.convert_lanes)},
            {"load_store", cycles(mix.memory + mix.shuffle, device.load_store_lanes)}};
}

Timing estimate_time(const Workload& workload, const Device& device, const Conditions& conditions,
                     const Residency& residency, const Traffic& traffic) {
    // A profiler locks the clock at its base.
    const double clock = conditions.clock_mhz.value_or(
        conditions.timer == Timer::profiler ? device.base_clock_mhz : device.sustained_clock_mhz);
    Timing timing{.clock_mhz = clock, .warp_instructions = count_instructions(workload, residency)};
    auto& terms = timing.terms;

    // The launch ends with the SM that got the most groups, or the slowest one.
    const double groups = workload.range.group_count();
    const GroupLatency latency = group_latency(workload, device, residency, traffic);
    const double groups_on_sm = std::max(std::ceil(groups / device.sm_count), latency.slowest / latency.mean);
    const double us_per_sm_cycle = groups_on_sm / groups / clock;
    double compute = 0;
    for (const auto& [unit, cycles] : pipe_cycles(timing.warp_instructions, device))
        compute = std::max(compute, terms[unit] = cycles * us_per_sm_cycle);

    // Where L1 and shared memory are one array, each waits for the other.
    const double together = device.l1_holds_shared * std::min(traffic.l1_cycles, traffic.shared_cycles);
    terms["l1_bandwidth"] =
        (traffic.l1_cycles + (traffic.l1_cycles >= traffic.shared_cycles ? together : 0)) * us_per_sm_cycle;
    terms["shared_memory"] =
        (traffic.shared_cycles + (traffic.l1_cycles < traffic.shared_cycles ? together : 0)) *
        us_per_sm_cycle;
    const double l2_bytes_per_us = device.l2_gb_per_s * 1e3 * clock / device.sustained_clock_mhz;
    terms["l2_bandwidth"] = std::max(traffic.l2_bytes() / l2_bytes_per_us,
                                     traffic.l2_bytes() / device.l2_bytes_per_sm_cycle * us_per_sm_cycle);
    terms["dram_bandwidth"] =
        std::max(traffic.dram_bytes() / (device.dram_gb_per_s * device.dram_efficiency * 1e3),
                 ratio(traffic.llc_bytes, device.llc_gb_per_s * 1e3));
    terms["atomics"] = atomic_cycles(workload, device) / clock;
    terms["group_dispatch"] = groups * cycles_per_group_dispatch / clock;
    terms["latency"] =
        std::max(std::ceil(groups_on_sm / residency.capacity) * latency.mean, latency.slowest) / clock;
    terms["launch_overhead"] = launch_us(device, conditions.timer);

    const double memory = std::max({terms["l2_bandwidth"], terms["dram_bandwidth"], terms["atomics"]});
    const double throughput =
        norm({compute, std::max(terms["l1_bandwidth"], terms["shared_memory"]), memory}, throughput_norm);
    timing.total = terms["launch_overhead"] +
                   std::max(norm({throughput, terms["latency"]}, latency_norm), terms["group_dispatch"]);
    return timing;
}

}  // namespace perfcast::model
