#include "report/html/listing.hpp"

#include <algorithm>
#include <ranges>

#include "report/code_rows.hpp"
#include "report/phrases.hpp"
#include "support/chart/markup.hpp"
#include "support/text.hpp"

namespace perfcast::html {
namespace {

/// Lines are shown this far around one that has a cost, and across gaps up to `longest_gap`.
constexpr unsigned context = 1;
constexpr unsigned longest_gap = 12;
constexpr std::size_t longest_line = 400;
constexpr std::size_t tab_width = 4;

std::string without_tabs(std::string_view line) {
    std::string text;
    for (const char letter : line) {
        if (letter == '\t') {
            text.append(tab_width - (text.size() % tab_width), ' ');
        } else {
            text += letter;
        }
    }
    return text.size() > longest_line ? text.substr(0, longest_line) + "…" : text;
}

Html cost_cell(const LineCost* cost, double dearest) {
    if (cost == nullptr) return "<td></td>";
    const std::string share = cost->share_pct < 0.5 ? "<1%" : fmt::format("{:.0f}%", cost->share_pct);
    const auto stall = phrases::main_stalls(cost->stalls_pct, 1);
    return fmt::format(
        R"(<td style="--cost:{:.0f}%" title="{} warp instructions; {} of DRAM traffic{}">{}</td>)",
        dearest > 0 ? 100 * cost->share_pct / dearest : 0, layout::format_count(cost->warp_instructions),
        format_bytes(cost->dram_bytes), stall.empty() ? "" : "; mostly " + stall.front().first,
        escaped(share));
}

Html file_listing(const SourceFile& file, const Prediction& prediction, double dearest) {
    std::map<unsigned, const LineCost*> costs;
    for (const LineCost& cost : prediction.lines) {
        if (cost.file == file.name) costs[cost.line] = &cost;
    }
    if (prediction.location.file == file.name) costs.emplace(prediction.location.line, nullptr);
    const auto is_shown = [&](unsigned line) {
        const auto after = costs.lower_bound(line);
        const bool has_before = after != costs.begin();
        if (after != costs.end() && after->first - line <= context) return true;
        return has_before &&
               (line - std::prev(after)->first <= context ||
                (after != costs.end() && after->first - std::prev(after)->first <= longest_gap));
    };

    Html rows;
    unsigned number = 0;
    unsigned last_shown = 0;
    const std::string_view text = std::string_view(file.text).substr(0, file.text.find_last_not_of('\n') + 1);
    for (const auto line : std::views::split(text, '\n')) {
        if (!is_shown(++number)) continue;
        if (last_shown > 0 && last_shown + 1 < number) rows += "<tr><td></td><td>⋮</td><td></td></tr>\n";
        last_shown = number;
        const bool has_finding = std::ranges::any_of(prediction.findings, [&](const Finding& finding) {
            return finding.file == file.name &&
                   (finding.line == number || std::ranges::count(finding.lines, number) > 0);
        });
        rows += fmt::format("<tr{}>{}<td>{}</td><td>{}</td></tr>\n", has_finding ? R"( class="found")" : "",
                            cost_cell(costs.contains(number) ? costs[number] : nullptr, dearest), number,
                            escaped(without_tabs({line.begin(), line.end()})));
    }
    return note(file.name) + "<div class=\"scrolls\"><table class=\"source\">\n" + rows + "</table></div>\n";
}

}  // namespace

Html machine_code(const Prediction& prediction) {
    if (prediction.code.empty()) return "";
    Html rows = fmt::format("<tr><th>{}</th><th>source</th></tr>\n", fmt::join(code_columns, "</th><th>"));
    for (const CodeRun& run : code_runs(prediction)) {
        for (const layout::Row& row : run.rows) {
            const bool is_first = &row == &run.rows.front();
            rows += is_first ? "<tr class=\"first\">" : "<tr>";
            for (const std::string& cell : row) rows += "<td>" + escaped(cell) + "</td>";
            rows += "<td>" + (is_first ? escaped(run.place + "  " + run.source) : "") + "</td></tr>\n";
        }
    }
    return fmt::format(
        "<details><summary>{} instructions</summary>\n{}<div class=\"scrolls\"><table "
        "class=\"machine\">\n{}</table></div></details>\n",
        prediction.code.size(), note(code_legend(prediction)), rows);
}

Html listing(const Prediction& prediction) {
    double dearest = 0;
    for (const LineCost& cost : prediction.lines) dearest = std::max(dearest, cost.share_pct);
    Html html;
    for (const SourceFile& file : prediction.sources) html += file_listing(file, prediction, dearest);
    return html;
}

}  // namespace perfcast::html
