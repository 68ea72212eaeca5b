#include "report/findings_report.hpp"

#include "report/phrases.hpp"
#include "support/text.hpp"

namespace perfcast {

std::string findings_report(const Prediction& prediction, const ReportStyle& style) {
    constexpr std::size_t most_findings = 5;
    using layout::printable;
    if (prediction.findings.empty()) return "";
    std::string text = "\n" + layout::bold("Look at", style) + "\n";
    for (const Finding& finding :
         std::span(prediction.findings).first(std::min(prediction.findings.size(), most_findings))) {
        const std::string place =
            printable(finding.line > 0 ? finding.file + ':' + phrases::lines_of(finding) : finding.file);
        const std::string ending =
            finding.remedy.empty()
                ? layout::faint(fmt::format(" (~{:.0f}% of the time)", finding.share_pct), style)
                : "; " + layout::bold(printable(phrases::advice(finding)), style);
        text += fmt::format("  {}{}{}\n", finding.file.empty() ? "" : layout::bold(place, style) + ": ",
                            printable(finding.message), ending);
        if (!finding.code.empty()) text += layout::faint("      " + printable(finding.code), style) + "\n";
    }
    return text;
}

}  // namespace perfcast
