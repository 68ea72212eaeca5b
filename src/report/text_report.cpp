// The report on one prediction.
#include "launch/language.hpp"
#include "report/findings_report.hpp"
#include "report/omniwise_table.hpp"
#include "report/phrases.hpp"
#include "support/layout.hpp"
#include "support/text.hpp"
#include "timing/units.hpp"

namespace perfcast {
namespace {

using namespace layout;  // NOLINT(google-build-using-namespace): this file is made of its pieces.

constexpr std::size_t most_terms = 4;
constexpr std::size_t most_stalls = 3;

std::string limits(const Prediction& prediction, const ReportStyle& style) {
    std::vector<Row> rows{{"limit", "alone", "", "rate against peak"}};
    for (const auto& [term, time] : phrases::main_terms(prediction, most_terms)) {
        rows.push_back({std::string(timing::describe_term(term)), format_time(time),
                        bar(time / prediction.time_us), phrases::rate_of(prediction, term)});
    }
    return table(rows, "lrll", style);
}

std::string summary(const Prediction& prediction, const ReportStyle& style) {
    const Counters& counters = prediction.counters;
    std::vector<std::string> stalls;
    for (const auto& [doing, pct] : phrases::main_stalls(prediction.stalls_pct, most_stalls))
        stalls.push_back(fmt::format("{:.0f}% {}", pct, doing));
    std::string text = labelled_list("warps", stalls, style) +
                       labelled_list("roofline", {phrases::roofline_class(prediction)}, style);

    text += labelled_list(
        "traffic",
        {fmt::format("L1 {} ({:.0f}% hit)", format_bytes(counters.l1_bytes), counters.l1_hit_pct),
         fmt::format("L2 {} ({:.0f}% hit)", format_bytes(counters.l2_bytes), counters.l2_hit_pct),
         fmt::format("DRAM {} ({} cache)", format_bytes(counters.dram_bytes), prediction.cache)},
        style);

    std::vector<std::string> resources{fmt::format("{:.0f}%", prediction.occupancy.achieved_pct),
                                       fmt::format("{:.0f} registers", counters.registers)};
    if (counters.shared_bytes_per_group > 0)
        resources.push_back(fmt::format("{} of {}", format_bytes(counters.shared_bytes_per_group),
                                        vocabulary_of(prediction.language).shared_memory));
    resources.push_back(format_significant(prediction.occupancy.waves) + " waves");
    text += labelled_list("occupancy", resources, style);

    std::vector<std::string> buffers;
    buffers.reserve(prediction.buffers.size());
    for (const auto& [name, need] : prediction.buffers)
        buffers.push_back(fmt::format("{} {}", name, format_bytes(static_cast<double>(need.min_bytes))));
    return text + labelled_list("buffers", buffers, style) +
           labelled_list("compiler", {prediction.compiler}, style);
}

}  // namespace

std::string text_report(const Prediction& prediction, const ReportStyle& style) {
    const std::string heading =
        fmt::format("{} on {}: {}{}, limited by {}", printable(excerpt(prediction.kernel, 100)),
                    printable(prediction.device_name), phrases::time_of(prediction),
                    prediction.model == "analytic" || prediction.model == "hybrid"
                        ? ""
                        : fmt::format(" by the {} model", printable(prediction.model)),
                    timing::describe_term(prediction.bottleneck));
    return fmt::format("{}\n{}\n{}\n{}\n{}{}{}", bold(heading, style), phrases::launch_of(prediction),
                       labelled_list("assumed", prediction.assumptions, style), limits(prediction, style),
                       summary(prediction, style), omniwise_table({&prediction, 1}, style),
                       findings_report(prediction, style));
}

}  // namespace perfcast
