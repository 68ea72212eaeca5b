// One kernel: alone, against a baseline, or with its settings varied.
#include <iostream>

#include "actions.hpp"
#include "output.hpp"
#include "perfcast/html.hpp"

namespace perfpredict {
namespace {

using perfcast::Error;
using perfcast::Launch;
using perfcast::Prediction;

std::vector<Launch> launches_of(const perfcast::LaunchDraft& draft, const Options& options) {
    std::vector<Launch> launches(std::max<std::size_t>(options.devices.size(), 1), perfcast::resolve(draft));
    for (std::size_t i = 0; i < options.devices.size(); ++i) launches[i].device = options.devices[i];
    return launches;
}

bool names_folder(const Options& options) {
    const Launch& launch = options.draft.launch;
    std::error_code absent;
    return launch.sources.size() == 1 &&
           std::filesystem::is_directory(launch.root / launch.sources.front(), absent);
}

/// No kernel was named, and there is no only one.
bool leaves_kernel_open(const perfcast::Outcome& outcome, const Options& options) {
    const auto* error = std::get_if<Error>(&outcome);
    return error != nullptr && error->code() == perfcast::ErrorCode::unknown_kernel &&
           options.draft.launch.kernel.empty() && !options.workers.extras.prompt &&
           !options.workers.extras.ptx;
}

int print_survey(const std::vector<perfcast::SurveyedKernel>& kernels, const Options& options) {
    Messages messages;
    for (const perfcast::SurveyedKernel& kernel : kernels) {
        if (options.json) print_answer(perfcast::to_json(kernel), options);
        if (const auto* error = std::get_if<Error>(&kernel.outcome)) {
            messages.refuse(
                {error->code(), (kernel.kernel.empty() ? "" : kernel.kernel + ": ") + error->what()}, false);
            continue;
        }
        for (const std::string& warning : std::get<Prediction>(kernel.outcome).warnings)
            messages.warn({kernel.kernel + ": " + warning});
    }
    if (!options.json) std::cout << perfcast::survey_report(kernels, terminal_style());
    if (messages.wants_page(options, messages.status() == 0))
        perfcast::write_page(perfcast::html_report(kernels), options.html);
    for (const perfcast::SurveyedKernel& kernel : kernels) {
        if (const auto* prediction = std::get_if<Prediction>(&kernel.outcome)) {
            print_code(*prediction, options);
            messages.check(options, *prediction);
        }
    }
    return messages.status();
}

/// Empty where that says no more than one launch's error does.
std::vector<perfcast::SurveyedKernel> survey_file(const Options& options) try {
    auto kernels = perfcast::survey(perfcast::resolve(options.draft), options.devices, options.workers);
    if (kernels.size() <= std::max<std::size_t>(options.devices.size(), 1)) kernels.clear();
    return kernels;
} catch (const Error& error) {
    if (error.code() == perfcast::ErrorCode::bad_argument) throw;
    return {};
}

}  // namespace

int run_launch(const Options& options) {
    if (names_folder(options))
        return print_survey(
            perfcast::survey(perfcast::resolve(options.draft), options.devices, options.workers), options);
    std::vector<Prediction> predictions;
    Messages messages;
    // One worker lets the devices share an emulation.
    perfcast::WorkerOptions workers = options.workers;
    workers.jobs = 1;
    const auto outcomes = perfcast::predict_isolated(launches_of(options.draft, options), workers);
    if (std::ranges::any_of(outcomes, [&](const auto& each) { return leaves_kernel_open(each, options); })) {
        if (const auto kernels = survey_file(options); !kernels.empty())
            return print_survey(kernels, options);
    }
    for (const perfcast::Outcome& outcome : outcomes) {
        if (const auto* error = std::get_if<Error>(&outcome)) {
            messages.refuse(*error, options.json);
            continue;
        }
        const Prediction& prediction = predictions.emplace_back(std::get<Prediction>(outcome));
        if (options.json) print_answer(perfcast::to_json(prediction), options);
        messages.warn(prediction.warnings);
    }
    if (predictions.empty()) return messages.status();
    if (!options.json && options.workers.extras.prompt) {
        std::cout << predictions.front().prompt;
    } else if (!options.json && options.workers.extras.ptx) {
        if (predictions.front().ptx.empty())
            messages.refuse({perfcast::ErrorCode::unsupported,
                             "there is no PTX, since the code is from " + predictions.front().compiler},
                            false);
        std::cout << predictions.front().ptx;
    } else if (!options.json) {
        std::cout << (options.devices.size() > 1
                          ? perfcast::comparison_report(predictions, terminal_style())
                          : perfcast::text_report(predictions.front(), terminal_style()));
    }
    for (const Prediction& prediction : predictions) print_code(prediction, options);
    if (messages.wants_page(options, messages.status() == 0))
        perfcast::write_page(perfcast::html_report(predictions), options.html);
    for (const Prediction& prediction : predictions) messages.check(options, prediction);
    return messages.status();
}

int run_comparison(const Options& options) {
    perfcast::LaunchDraft draft = options.draft;
    if (!options.baseline.empty()) {
        draft.launch.code.reset();
        draft.launch.sources = {options.baseline};
    }
    if (!options.baseline_kernel.empty()) draft.launch.kernel = options.baseline_kernel;
    const std::vector<Launch> baselines = launches_of(draft, options);
    const std::vector<Launch> launches = launches_of(options.draft, options);

    std::vector<perfcast::Comparison> comparisons;
    Messages messages;
    for (std::size_t i = 0; i < launches.size(); ++i) {
        try {
            comparisons.push_back(perfcast::compare(baselines[i], launches[i], options.workers));
        } catch (const Error& error) {
            messages.refuse(error, options.json);
            continue;
        }
        const perfcast::Comparison& comparison = comparisons.back();
        const Prediction& current = comparison.current;
        if (const auto reason = perfcast::unlike_launches(comparison);
            reason && options.threshold && options.threshold->is_relative)
            messages.refuse(
                {perfcast::ErrorCode::bad_argument, "--fail-above cannot judge, since " + *reason}, false);
        messages.warn(current.warnings);
        messages.warn(perfcast::unfair_differences(comparison));
        if (options.json) {
            print_answer(perfcast::to_json(comparison), options);
        } else {
            std::cout << (comparisons.size() > 1 ? "\n" : "")
                      << perfcast::baseline_report(comparison, terminal_style());
        }
        messages.check(options, current, comparison.baseline.time_us);
    }
    if (!comparisons.empty() && messages.wants_page(options, comparisons.size() == launches.size()))
        perfcast::write_page(perfcast::html_report(comparisons), options.html);
    return messages.status();
}

int run_study(const Options& options) {
    const perfcast::StudyOptions settings{.settings = options.settings,
                                          .constraints = options.constraints,
                                          .devices = options.devices,
                                          .root = options.source_root.value_or(""),
                                          .workers = options.workers};
    const perfcast::Study study = perfcast::run_study(options.draft, settings, !options.is_sweep);
    Messages messages;
    if (study.featured) messages.warn(std::get<Prediction>(study.featured->outcome).warnings);
    messages.warn(options.warnings);
    messages.warn(study.warnings);
    if (options.json) {
        for (const perfcast::Choice& choice : study.choices) print_line(perfcast::to_json(choice, study));
    } else {
        std::cout << perfcast::study_report(study, terminal_style());
    }
    if (messages.wants_page(options, static_cast<bool>(study.featured)))
        perfcast::write_page(perfcast::html_report(study), options.html);
    if (!study.featured) {
        const auto& first = std::get<Error>(study.choices.front().outcome);
        messages.refuse({first.code(), std::string("no choice is valid; the first: ") + first.what()}, false);
    }
    for (std::size_t i = 0; i < study.choices.size() && study.featured && options.threshold; ++i) {
        const perfcast::Choice& choice = study.choices[i];
        if (study.is_ranking && i > 0 && study.choices[i - 1].device == choice.device) continue;
        if (const auto* prediction = std::get_if<Prediction>(&choice.outcome)) {
            messages.check(options, *prediction);
        } else {
            const auto& error = std::get<Error>(choice.outcome);
            messages.refuse({error.code(), std::string("--fail-above has no time to judge: ") + error.what()},
                            false);
        }
    }
    return messages.status();
}

}  // namespace perfpredict
