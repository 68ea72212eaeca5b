// The table of a file's or a folder's kernels.
#include <set>

#include "perfcast/survey.hpp"
#include "report/phrases.hpp"
#include "support/counted.hpp"
#include "support/layout.hpp"
#include "support/text.hpp"
#include "timing/units.hpp"

namespace perfcast {

std::string survey_report(std::span<const SurveyedKernel> kernels, const ReportStyle& style) {
    constexpr std::size_t longest_kernel_name = 48;
    constexpr std::size_t longest_assumptions = 80;
    std::set<std::string> files;
    std::set<std::string> devices;
    std::size_t refused = 0;
    std::vector<layout::Row> rows{
        {"file", "kernel", "device", "time", "limited by", "global", "local", "assumed"}};
    for (const auto& [file, kernel, device, outcome] : kernels) {
        files.insert(file);
        layout::Row& row = rows.emplace_back(
            layout::Row{layout::printable(file), layout::printable(excerpt(kernel, longest_kernel_name))});
        const auto* prediction = std::get_if<Prediction>(&outcome);
        if (prediction == nullptr) {
            ++refused;
            row.insert(row.end(), {layout::printable(device), "", "refused", "", "", ""});
            continue;
        }
        devices.insert(prediction->device_name);
        std::vector<std::string> values;
        for (const std::string& assumption : prediction->assumptions) {
            const std::string name = assumption.substr(0, assumption.find(" = "));
            if (name != "global" && prediction->assumed_values.contains(name))
                values.push_back(name + '=' + prediction->assumed_values.at(name));
        }
        row.insert(row.end(),
                   {layout::printable(prediction->device), phrases::time_of(*prediction),
                    std::string(timing::describe_term(prediction->bottleneck)),
                    layout::format_sizes(prediction->global), layout::format_sizes(prediction->local),
                    layout::printable(excerpt(fmt::to_string(fmt::join(values, " ")), longest_assumptions))});
    }
    std::string alignment = "lllrlrrl";
    for (const auto& [column, count] : {std::pair{2, devices.size()}, {0, files.size()}}) {
        if (count > 1) continue;
        alignment.erase(alignment.begin() + column);
        for (layout::Row& row : rows) row.erase(row.begin() + column);
    }
    const std::string heading =
        fmt::format("{}{}{}", counted(kernels.size() - refused, devices.size() > 1 ? "prediction" : "kernel"),
                    devices.size() == 1 ? " on " + layout::printable(*devices.begin()) : "",
                    refused > 0 ? fmt::format(", and {} refused", refused) : "");
    return fmt::format(
        "{}\n\n{}\n{}\n", layout::bold(heading, style), layout::table(rows, alignment, style),
        layout::faint("--kernel NAME gives the whole report on one, with all that was assumed", style));
}

}  // namespace perfcast
