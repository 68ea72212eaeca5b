// The report on one prediction.
#include <algorithm>
#include <cmath>

#include "core/layout.hpp"
#include "core/text.hpp"
#include "perfcast/source.hpp"
#include "report/terms.hpp"

namespace perfcast {
namespace {

using namespace layout;  // NOLINT(google-build-using-namespace): this file is made of its pieces.

constexpr std::size_t most_terms = 4;
constexpr std::size_t most_findings = 5;
constexpr int bar_cells = 20;

std::string bar(double share) {
    const auto filled = static_cast<int>(std::lround(std::clamp(share, 0.0, 1.0) * bar_cells));
    std::string cells;
    for (int i = 0; i < bar_cells; ++i) cells += i < filled ? "█" : "·";
    return cells;
}

/// How near its peak the unit behind `term` runs, where it has one.
std::string describe_rate(const Prediction& prediction, const std::string& term) {
    struct Rate {
        std::string_view term;
        const char* key;
        std::string_view unit;
    };
    constexpr auto rates = std::to_array<Rate>({{"dram_bandwidth", "dram_gb_per_s", "GB/s"},
                                                {"l2_bandwidth", "l2_gb_per_s", "GB/s"},
                                                {"fp32", "fp32_gflops", "GFLOP/s"},
                                                {"fp64", "fp64_gflops", "GFLOP/s"},
                                                {"fp16", "fp16_gflops", "GFLOP/s"},
                                                {"issue", "warp_ginstructions", "G warp instructions/s"}});
    const auto* rate = std::ranges::find(rates, term, &Rate::term);
    if (rate == rates.end() || !prediction.throughput.contains(rate->key)) return "";
    const Throughput& own = prediction.throughput.at(rate->key);
    return fmt::format("{} of {} {} ({:.0f}%)", format_significant(own.achieved),
                       format_significant(own.peak), rate->unit, 100 * own.achieved / own.peak);
}

std::string limits(const Prediction& prediction, const ReportStyle& style) {
    std::vector<std::pair<std::string, double>> terms(prediction.terms_us.begin(), prediction.terms_us.end());
    std::ranges::stable_sort(terms, std::greater{}, [](const auto& term) { return term.second; });
    std::vector<Row> rows{{"limit", "alone", "", "rate against peak"}};
    for (const auto& [term, time] : terms) {
        // The main arithmetic and DRAM are what people compare with, so they show even where they are minor.
        const bool is_asked_for =
            term == "dram_bandwidth" ||
            term == (prediction.work.fp64_flops > prediction.work.fp32_flops ? "fp64" : "fp32");
        const bool matters = rows.size() <= most_terms && time > 0.05 * prediction.time_us;
        if (!matters && (!is_asked_for || time == 0 || (term == "fp32" && prediction.work.fp32_flops == 0)))
            continue;
        rows.push_back({std::string(describe_term(term)), format_time(time), bar(time / prediction.time_us),
                        describe_rate(prediction, term)});
    }
    return table(rows, "lrll", style);
}

std::string summary(const Prediction& prediction, const ReportStyle& style) {
    const Counters& counters = prediction.counters;
    const Roofline& roofline = prediction.roofline;
    struct Side {
        double intensity, balance;
        std::string_view unit;
    };
    const Side nearest =
        std::ranges::max({Side{roofline.fp32_intensity, roofline.fp32_balance, "FP32 FLOPs"},
                          Side{roofline.fp64_intensity, roofline.fp64_balance, "FP64 FLOPs"},
                          Side{roofline.int_intensity, roofline.int_balance, "integer operations"}},
                         {}, [&](const Side& side) {
                             return side.intensity / side.balance *
                                    (roofline.bound == "bandwidth" && side.unit[0] == 'i' ? 1e-9 : 1);
                         });
    std::string text = labelled_list("roofline",
                                     {fmt::format("{}-bound: {} {} per DRAM byte, balanced at {}",
                                                  roofline.bound, format_significant(nearest.intensity),
                                                  nearest.unit, format_significant(nearest.balance))},
                                     style);

    text += labelled_list(
        "traffic",
        {fmt::format("L1 {} ({:.0f}% hit)", format_bytes(counters.l1_bytes), counters.l1_hit_pct),
         fmt::format("L2 {} ({:.0f}% hit)", format_bytes(counters.l2_bytes), counters.l2_hit_pct),
         fmt::format("DRAM {} ({} cache)", format_bytes(counters.dram_bytes), prediction.cache)},
        style);

    std::vector<std::string> resources{fmt::format("{:.0f}%", prediction.occupancy.achieved_pct),
                                       fmt::format("about {:.0f} registers", counters.registers)};
    if (counters.shared_bytes_per_group > 0)
        resources.push_back(format_bytes(counters.shared_bytes_per_group) + " of local memory");
    resources.push_back(format_significant(prediction.occupancy.waves) + " waves");
    text += labelled_list("occupancy", resources, style);

    std::vector<std::string> buffers;
    buffers.reserve(prediction.buffers.size());
    for (const auto& [name, need] : prediction.buffers)
        buffers.push_back(fmt::format("{} {}", name, format_bytes(static_cast<double>(need.min_bytes))));
    return text + labelled_list("buffers", buffers, style) +
           labelled_list("assumed", prediction.assumptions, style);
}

std::string findings(const Prediction& prediction, const ReportStyle& style) {
    if (prediction.findings.empty()) return "";
    std::string text = "\n" + bold("Look at", style) + "\n";
    for (const Finding& finding :
         std::span(prediction.findings).first(std::min(prediction.findings.size(), most_findings))) {
        const std::string place =
            finding.file.empty()
                ? ""
                : bold(printable(to_string(SourceLocation{.file = finding.file, .line = finding.line})),
                       style) +
                      ": ";
        text += fmt::format("  {}{} {}\n", place, printable(finding.message),
                            faint(fmt::format("(~{:.0f}% of the time)", finding.share_pct), style));
        if (!finding.code.empty()) text += faint("      " + printable(finding.code), style) + "\n";
    }
    return text;
}

}  // namespace

std::string text_report(const Prediction& prediction, const ReportStyle& style) {
    const std::string heading = fmt::format(
        "{} on {}: {}{}, limited by {}", printable(prediction.kernel), printable(prediction.device_name),
        format_time(prediction.time_us),
        prediction.model == "analytic" ? "" : fmt::format(" by the {} model", printable(prediction.model)),
        describe_term(prediction.bottleneck));
    const std::string launch =
        fmt::format("80% interval {} to {}; global size {}, local size {}",
                    format_time(prediction.time_interval_us[0]), format_time(prediction.time_interval_us[1]),
                    format_sizes(prediction.global), format_sizes(prediction.local));
    return fmt::format("{}\n{}\n\n{}\n{}{}", bold(heading, style), launch, limits(prediction, style),
                       summary(prediction, style), findings(prediction, style));
}

}  // namespace perfcast
