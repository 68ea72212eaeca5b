#include "timing/peaks.hpp"

#include <algorithm>
#include <cmath>

#include "timing/model.hpp"
#include "timing/units.hpp"

namespace perfcast::timing {
namespace {

/// How far L2's clock follows the core's.
constexpr double l2_clock_share = 0.75;

}  // namespace

double l1_peak_bytes_per_cycle(const Device& device) {
    constexpr double tags_per_cycle = 4;
    if (device.is_cpu()) return device.l1_bytes_per_cycle;
    return std::max(device.l1_bytes_per_cycle, device.l1_quads_per_cycle > 0
                                                   ? device.l1_quads_per_cycle * device.sector_bytes
                                                   : tags_per_cycle * device.line_bytes);
}

double l1_peak_gb_per_s(const Device& device, double clock_mhz) {
    return device.sm_count * l1_peak_bytes_per_cycle(device) * clock_mhz / 1e3;
}

double dram_peak_gb_per_s(const Device& device, double /*clock_mhz*/) {
    return device.dram_gb_per_s;
}

double l2_peak_gb_per_s(const Device& device, double clock_mhz) {
    return device.l2_gb_per_s * std::pow(clock_mhz / device.sustained_clock_mhz, l2_clock_share);
}

double least_time_us(const Prediction& prediction) {
    double least = 0;
    for (const Unit& unit : units) least = std::max(least, least_time_us(prediction, unit.term));
    return least;
}

double least_time_us(const Prediction& prediction, std::string_view term) {
    const std::string key(units.at(term_index(term)).rate.key);
    if (key.empty()) return 0;
    const Throughput& rate = prediction.throughput.at(key);
    return prediction.time_us * ratio(rate.achieved, rate.peak);
}

std::map<std::string, double> shares_of_peak(const Prediction& prediction) {
    std::map<std::string, double> shares;
    for (const Unit& unit : units) {
        const auto term = prediction.terms_us.find(std::string(unit.term));
        if (term == prediction.terms_us.end() || unit.stage == Unit::Stage::latency ||
            unit.stage == Unit::Stage::launch)
            continue;
        const auto rate = prediction.throughput.find(std::string(unit.rate.key));
        const bool has_rate = !unit.rate.label.empty() && rate != prediction.throughput.end();
        shares[term->first] = 100 * (has_rate ? ratio(rate->second.achieved, rate->second.peak)
                                              : std::min(ratio(term->second, prediction.time_us), 1.0));
    }
    return shares;
}

void bound_interval(Prediction& prediction, double leeway) {
    prediction.time_interval_us[0] =
        std::max(prediction.time_interval_us[0], least_time_us(prediction) / leeway);
}

void set_time(Prediction& prediction, double time_us) {
    for (auto& [name, rate] : prediction.throughput) {
        rate.achieved *= prediction.time_us / time_us;
        rate.peak = std::max(rate.peak, rate.achieved);
    }
    prediction.time_us = time_us;
}

}  // namespace perfcast::timing
