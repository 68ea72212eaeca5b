#include "report/html/details.hpp"

#include "launch/language.hpp"
#include "perfcast/omniwise.hpp"
#include "report/html/listing.hpp"
#include "report/html/plots.hpp"
#include "report/phrases.hpp"
#include "support/chart/markup.hpp"
#include "support/text.hpp"
#include "timing/units.hpp"

namespace perfcast::html {
namespace {

using layout::format_count;
using layout::format_time;

std::string percent(double share) {
    return fmt::format("{:.0f}%", share);
}

Html findings(const Prediction& prediction) {
    Html html;
    for (const Finding& finding : prediction.findings) {
        const std::string start = finding.file != prediction.location.file ? finding.file + ':'
                                  : finding.lines.size() > 1               ? "lines "
                                                                           : "line ";
        const std::string place = finding.line > 0 ? start + phrases::lines_of(finding) : finding.file;
        const std::string advice = phrases::advice(finding);
        html += fmt::format("<div class=\"finding\"><b>{}</b> {}{}",
                            escaped(place.empty() ? "launch" : place), escaped(finding.message),
                            advice.empty() ? "" : "; <strong>" + escaped(advice) + "</strong>");
        html += (finding.code.empty() ? "" : "<code>" + escaped(finding.code) + "</code>") + "</div>\n";
    }
    return html;
}

Html breakdown(const Prediction& prediction) {
    constexpr std::size_t most_terms = 7;
    std::vector<Bar> rows;
    for (const auto& [term, time] : phrases::main_terms(prediction, most_terms)) {
        rows.push_back({std::string(timing::describe_term(term)), time, format_time(time),
                        phrases::rate_of(prediction, term), term == prediction.bottleneck});
    }
    return note("The time that each limit alone would take. They mostly overlap.") +
           bars(rows, prediction.time_us);
}

Html stalls(const Prediction& prediction) {
    constexpr std::size_t most_stalls = 8;
    std::vector<Bar> rows;
    for (const auto& [doing, pct] : phrases::main_stalls(prediction.stalls_pct, most_stalls))
        rows.push_back({doing, pct, percent(pct), "", rows.empty()});
    return rows.empty() ? "" : bars(rows, 100);
}

Html memory_counters(const Prediction& prediction) {
    const Counters& c = prediction.counters;
    const auto row = [](const char* level, double read, double written, std::string hits, double intensity) {
        return layout::Row{level, format_bytes(read), format_bytes(written), std::move(hits),
                           format_significant(intensity)};
    };
    std::vector<layout::Row> buffers{{"buffer", "needs"}};
    for (const auto& [name, need] : prediction.buffers)
        buffers.push_back({name, format_bytes(static_cast<double>(need.min_bytes))});
    return table({{"level", "read", "written", "hits", "FLOPs/byte"},
                  row("L1", c.l1_read_bytes, c.l1_write_bytes, percent(c.l1_hit_pct), c.l1_flops_per_byte),
                  row("L2", c.l2_read_bytes, c.l2_write_bytes, percent(c.l2_hit_pct), c.l2_flops_per_byte),
                  row("DRAM", c.dram_read_bytes, c.dram_write_bytes, "", c.dram_flops_per_byte)},
                 "lrrrr") +
           table(buffers, "lr");
}

Html core_counters(const Prediction& prediction) {
    const Counters& c = prediction.counters;
    const Occupancy& occupancy = prediction.occupancy;
    std::vector<layout::Row> rows{{"counter", "value"}};
    for (const auto& [name, count] :
         {std::pair("FP32 FLOPs", c.fp32_flops), std::pair("FP64 FLOPs", c.fp64_flops),
          std::pair("FP16 FLOPs", c.fp16_flops), std::pair("integer instructions", c.int_ops),
          std::pair("warp instructions", c.warp_instructions),
          std::pair("bank conflicts", c.shared_bank_conflicts), std::pair("registers", c.registers),
          std::pair("spilled registers", c.spilled_registers)}) {
        if (count > 0) rows.push_back({name, format_count(count)});
    }
    if (c.shared_bytes_per_group > 0)
        rows.push_back({fmt::format("{} of a {}", vocabulary_of(prediction.language).shared_memory,
                                    vocabulary_of(prediction.language).block),
                        format_bytes(c.shared_bytes_per_group)});
    rows.push_back({"active lanes", percent(c.active_lanes_pct)});
    rows.push_back({"occupancy", percent(occupancy.achieved_pct)});
    rows.push_back({"waves", format_significant(occupancy.waves)});
    return table(rows, "lr");
}

Html model_counters(const Prediction& prediction) {
    std::vector<layout::Row> rows{{"counter", "value", "unit"}};
    for (const OmniwiseCounter& counter : omniwise_counters) {
        if (const auto found = prediction.omniwise.find(std::string(counter.key));
            found != prediction.omniwise.end())
            rows.push_back({found->first, format_significant(found->second), std::string(counter.unit)});
    }
    return table(rows, "lrl");
}

}  // namespace

Html headline_of(const Prediction& prediction) {
    return headline(prediction.kernel, prediction.device_name, phrases::time_of(prediction),
                    fmt::format("limited by {}", timing::describe_term(prediction.bottleneck)),
                    fmt::format("{}; {} cache", phrases::launch_of(prediction), prediction.cache));
}

Html details(const Prediction& prediction) {
    return section("Warnings", list(prediction.warnings)) + section("Assumed", list(prediction.assumptions)) +
           section("Look at", findings(prediction)) +
           columns(section("Roofline",
                           roofline_plot(prediction) +
                               note("With a cold cache it is " + phrases::roofline_class(prediction) + '.')),
                   section("Where the time goes", breakdown(prediction))) +
           section("What the warps do", stalls(prediction)) +
           section("Each line's share of the time", listing(prediction)) +
           section("Machine code", machine_code(prediction)) +
           columns(section("Memory", memory_counters(prediction)),
                   section("Cores", core_counters(prediction))) +
           section("The language model's counters", model_counters(prediction));
}

}  // namespace perfcast::html
