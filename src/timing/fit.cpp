#include "timing/fit.hpp"

#include "perfcast/error.hpp"
#include "perfcast/json.hpp"
#include "support/embedded.hpp"
#include "support/text.hpp"
#include "timing/units.hpp"

namespace perfcast::timing {

Fit parse_fit(const Json& own) {
    Fit fit{.factors = own.at("factors"), .interval = own.at("interval"), .devices = own.at("devices")};
    for (const auto& [level, factors] : fit.factors) {
        for (const auto& [name, factor] : factors) {
            if (!(factor > 0 && factor < 1e6))
                refuse(ErrorCode::bad_model, "its factor on '{}' for {} is {}", excerpt(name), excerpt(level),
                       factor);
        }
    }
    return fit;
}

Json to_json(const Fit& fit) {
    return {{"devices", fit.devices}, {"factors", fit.factors}, {"interval", fit.interval}};
}

const Fit& builtin_fit() {
    static const Fit fit = parse_fit(
        Json::parse(std::ranges::find(embedded::analytic_model(), "config", &embedded::File::stem)->text)
            .front());
    return fit;
}

std::map<std::string, double> traits_of(const Scenario& scenario, const Timing& timing) {
    const auto longest = [&](Unit::Stage stage) {
        double share = 0;
        for (const Unit& unit : units) {
            if (unit.stage == stage) share = std::max(share, timing.share(std::string(unit.term)));
        }
        return share;
    };
    using Stage = Unit::Stage;
    const double launch = timing.share("launch_overhead");
    const double rate = std::max({longest(Stage::pipe), longest(Stage::near_memory),
                                  longest(Stage::far_memory), longest(Stage::dispatch)});
    const Workload& workload = scenario.workload;
    double sectors = 0;
    double useful = 0;
    double indirect = 0;
    double in_private = 0;
    for (const AccessProfile& access : workload.accesses) {
        if (access.space == AddressSpace::local) continue;
        sectors += access.sectors;
        useful += access.useful_bytes / scenario.gpu.sector_bytes;
        indirect += access.data_dependent ? access.sectors : 0;
        in_private += access.space == AddressSpace::private_ ? access.sectors : 0;
    }
    double spills = 0;
    for (const BlockProfile& block : workload.blocks)
        spills += block.warps * (block.spill_loads + block.spill_stores);
    const double waiting = std::max(1 - launch - rate, 0.0);
    const double memory = std::max({longest(Stage::near_memory), longest(Stage::far_memory), waiting});
    return {{"bias", 1},
            {"launch", launch},
            {"pipes", longest(Stage::pipe)},
            {"l1", longest(Stage::near_memory)},
            {"l2", timing.share("l2_bandwidth")},
            {"dram", timing.share("dram_bandwidth")},
            {"atomics", timing.share("atomics")},
            {"waiting", waiting},
            {"uncoalesced", sectors > 0 ? memory * std::max(1 - (useful / sectors), 0.0) : 0},
            {"indirect", memory * ratio(indirect, sectors)},
            {"private", memory * ratio(in_private, sectors)},
            {"spills", std::min(ratio(spills, timing.warp_instructions.memory), 1.0)},
            {"uneven", workload.kinds.size() > 1 ? 1 - launch : 0},
            {"openmp", workload.language == Language::openmp ? 1 : 0},
            {"amd", scenario.gpu.vendor == Vendor::amd ? 1 : 0},
            {"free_clock", scenario.conditions.timer == Timer::profiler ? 0 : 1}};
}

std::array<double, 2> reaches_of(const Fit& fit, const std::map<std::string, double>& traits) {
    constexpr double widest = 1.5;
    std::array<double, 2> sums{};
    for (const auto& [name, value] : traits) {
        const auto weights = fit.interval.find(name);
        if (weights == fit.interval.end()) continue;
        for (std::size_t side = 0; side < 2; ++side) sums[side] += value * weights->second[side];
    }
    return {std::exp(std::min(sums[0], widest)), std::exp(std::min(sums[1], widest))};
}

}  // namespace perfcast::timing
