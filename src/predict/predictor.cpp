#include "predict/predictor.hpp"

#include "core/text.hpp"
#include "estimate/features.hpp"
#include "frontend/preprocess.hpp"
#include "perfcast/estimate.hpp"
#include "prompt/prompt.hpp"

namespace perfcast {
namespace {

constexpr std::string_view default_device = "a100";
constexpr std::size_t kernels_kept = 16;

template <typename... Lists>
std::vector<std::string> joined(const Lists&... lists) {
    std::vector<std::string> all;
    (all.insert(all.end(), lists.begin(), lists.end()), ...);
    return all;
}

std::string quote_line(const Kernel& kernel, const Finding& finding) {
    const auto file = std::ranges::find(kernel.files, finding.file, &SourceFile::name);
    if (file == kernel.files.end()) return "";
    const auto lines = split(file->text, "\n");
    return finding.line > 0 && finding.line <= lines.size() ? excerpt(lines[finding.line - 1], 100) : "";
}

}  // namespace

Predictor::Compiled& Predictor::compiled(Source source, const std::string& name, const Target& target) {
    const auto found = std::ranges::find_if(recent_, [&](const Compiled& kept) {
        return kept.name == name && kept.kernel.target == target && kept.source == source;
    });
    if (found != recent_.end()) {
        recent_.splice(recent_.begin(), recent_, found);
        return recent_.front();
    }
    Kernel kernel = compile(source, name, target);
    Emulator emulator(kernel);
    auto operations =
        inputs_.features ? emulate::count_by_variation(kernel) : std::vector<emulate::OperationCounts>();
    kernel.module.reset();
    if (recent_.size() == kernels_kept) recent_.pop_back();
    return recent_.emplace_front(std::move(source), name, std::move(kernel), std::move(emulator),
                                 std::move(operations));
}

const Workload& Predictor::emulate(Compiled& kernel, const CompletedLaunch& launch) {
    if (kernel.last_invocation == launch.invocation) return kernel.last_workload;
    try {
        kernel.last_workload = kernel.emulator.run(launch.invocation, options_);
    } catch (const Error& error) {
        if (launch.assumptions.empty()) throw;
        refuse(error.code(), "{} (assumed: {})", error.what(),
               excerpt(fmt::to_string(fmt::join(launch.assumptions, "; ")), 400));
    }
    kernel.last_invocation = launch.invocation;
    return kernel.last_workload;
}

const std::string& Predictor::prompt_opening(Compiled& kernel) {
    if (kernel.prompt_opening.empty()) {
        // With its headers written in, as a data set has it.
        const Source whole = frontend::make_standalone(kernel.source).source;
        kernel.prompt_opening = prompt::opening(
            prompt::kernel_text(whole.files.front().text, whole.defines, kernel.kernel.signature.name));
    }
    return kernel.prompt_opening;
}

Prediction Predictor::predict(const Launch& launch) {
    std::vector<std::string> about_device;
    if (launch.device.empty()) about_device.push_back(fmt::format("device = {}", default_device));
    const Device device = find_device(launch.device.empty() ? default_device : launch.device, launch.root);

    Source source = load_source(launch);
    const Target target = visible_target(device.target(), source.language);
    Compiled& entry = compiled(std::move(source), launch.kernel, target);
    const CompletedLaunch completed = complete(launch, entry.emulator, device);
    const Workload& workload = emulate(entry, completed);

    Prediction prediction = estimate(workload, device, launch.conditions);
    prediction.kernel = entry.kernel.signature.name;
    prediction.assumptions =
        joined(about_device, entry.kernel.assumptions, completed.assumptions, prediction.assumptions);
    prediction.warnings =
        joined(suspect_fields(launch), entry.kernel.warnings, completed.warnings, prediction.warnings);
    for (Finding& finding : prediction.findings) finding.code = quote_line(entry.kernel, finding);
    if (inputs_.features) prediction.features = find_features(workload, entry.operations, device, prediction);
    if (inputs_.prompt) {
        const Signature& signature = entry.kernel.signature;
        prediction.prompt =
            prompt_opening(entry) +
            prompt::ending(signature, prompt::completed_arguments(signature, completed.invocation, workload),
                           prediction.global, prediction.local);
    }
    return prediction;
}

Prediction predict(const Launch& launch, const EmulationOptions& emulation) {
    return Predictor(emulation).predict(launch);
}

}  // namespace perfcast
