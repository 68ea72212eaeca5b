#include "examples/rows.hpp"

#include "predict/isolation.hpp"
#include "prompt/prompt.hpp"

namespace perfcast::learn {

Launch launch_of(const Rows& data, const MeasuredRow& row, bool for_model) {
    const Setting& setting = data.settings[row.setting];
    Json record = data.kernels[row.kernel].fields;
    record.update(Json::parse(row.launch));
    record.update(setting.conditions);
    if (!setting.is_profile_guessed || !for_model) record["device"] = setting.profile;
    if (!setting.measured_on.empty()) record["measured_on"] = setting.measured_on;
    return parse_launch(record, data.kernels[row.kernel].root);
}

const std::string& DescribedPrompts::opening(const MeasuredRow& row) {
    std::string& text = openings_[row.kernel];
    if (text.empty()) {
        const Launch source = parse_launch(data_->kernels[row.kernel].fields);
        text = prompt::opening(prompt::kernel_text(*source.code, source.defines, source.kernel));
    }
    return text;
}

std::string DescribedPrompts::ending(const MeasuredRow& row) const {
    const Launch launch = parse_launch(Json::parse(row.launch));
    return prompt::ending(*data_->kernels[row.kernel].signature, launch.args, launch.global, launch.local);
}

void predict_rows(const Rows& data, std::span<const MeasuredRow> rows, const WorkerOptions& workers,
                  const std::function<void(const MeasuredRow&, const Outcome&)>& visit) {
    // Workers are forked after this point, so an index is all that they need.
    std::size_t sent = 0;
    std::size_t delivered = 0;
    const auto next = [&]() -> std::optional<Job> {
        if (sent == rows.size()) return std::nullopt;
        const std::size_t kernel = rows[sent].kernel;
        return Job{.request = std::to_string(sent++), .name = data.kernels[kernel].name, .affinity = kernel};
    };
    const auto read = [&](const std::string& index, Launch& launch) {
        launch = launch_of(data, rows[std::stoul(index)], !workers.model.empty());
    };
    const auto deliver = [&](const std::string& line, bool is_error) {
        visit(rows[delivered++], parse_outcome(line, is_error));
    };
    run_isolated({.next = next, .read = read, .deliver = deliver}, workers);
}

}  // namespace perfcast::learn
