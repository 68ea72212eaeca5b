// Predicts measured rows, by the same path as perfpredict.
#include <set>

#include "core/files.hpp"
#include "core/parse_json.hpp"
#include "core/text.hpp"
#include "examples/rows.hpp"
#include "predict/model_folder.hpp"

namespace perfcast {
namespace {

std::set<std::string> trained_families(const std::filesystem::path& model) {
    const std::filesystem::path file = model / model_file::split;
    const Json split = parse_json(read_file(file, "the model's split"), file.string(), ErrorCode::bad_model);
    try {
        return split.at("training");
    } catch (const Json::exception& error) {
        refuse(ErrorCode::bad_model, "'{}' is damaged: {}", file.string(), error.what());
    }
}

void take(const Prediction& prediction, ScoredRow& row) {
    row.predicted_us = prediction.time_us;
    row.work_items = 1;
    for (const std::uint64_t side : prediction.global) row.work_items *= static_cast<double>(side);
    for (const auto& [name, need] : prediction.buffers) row.data_bytes += static_cast<double>(need.min_bytes);
}

}  // namespace

std::filesystem::path metrics_log(const std::filesystem::path& model) {
    return model / model_file::metrics;
}

std::vector<ScoredRow> evaluate(const DataOptions& data, bool unseen_only, const Reporter& reporter) {
    const std::filesystem::path& model = data.workers.model;
    std::set<std::string> seen;
    if (!model.empty()) {
        read_model_config(model);
        seen = trained_families(model);
    }
    learn::Rows measured = learn::read_rows(data, reporter);
    if (model.empty() && std::ranges::any_of(measured.settings, &learn::Setting::is_profile_guessed))
        reporter.note(
            "some rows name no profile, so one is guessed; give --device, or run `perfgen calibrate`");
    const auto is_seen = [&](const learn::MeasuredRow& row) {
        return seen.contains(measured.kernels[row.kernel].family);
    };
    if (unseen_only) std::erase_if(measured.rows, is_seen);
    if (measured.rows.empty())
        refuse(ErrorCode::bad_dataset, "the model was trained on every family of these rows");
    // A model encodes a kernel's text once for the launches that follow each other.
    std::ranges::stable_sort(measured.rows, {}, &learn::MeasuredRow::kernel);

    std::vector<ScoredRow> scored;
    learn::predict_rows(measured, measured.rows, data.workers,
                        [&](const learn::MeasuredRow& row, const Outcome& outcome) {
                            const learn::MeasuredKernel& kernel = measured.kernels[row.kernel];
                            ScoredRow& own = scored.emplace_back(ScoredRow{.kernel = kernel.name,
                                                                           .family = kernel.family,
                                                                           .measured_us = row.time_us,
                                                                           .is_seen = is_seen(row)});
                            if (const auto* prediction = std::get_if<Prediction>(&outcome)) {
                                take(*prediction, own);
                            } else {
                                const auto& error = std::get<Error>(outcome);
                                if (error.code() == ErrorCode::unknown_device) throw Error(error);
                                own.failure = error.what();
                            }
                            reporter.progress("predicting", scored.size(), measured.rows.size(), "");
                        });
    return scored;
}

}  // namespace perfcast
