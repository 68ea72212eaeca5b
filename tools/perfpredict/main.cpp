// perfpredict: a kernel's time on a named GPU, from its source.
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <set>

#include <unistd.h>

#include "options.hpp"
#include "perfcast/json.hpp"
#include "perfcast/report.hpp"

namespace perfpredict {
namespace {

using perfcast::Error;
using perfcast::Prediction;

perfcast::ReportStyle terminal_style() {
    const char* no_colour = std::getenv("NO_COLOR");  // NOLINT(concurrency-mt-unsafe): there is one thread.
    return {.colour = isatty(STDOUT_FILENO) != 0 && (no_colour == nullptr || *no_colour == '\0')};
}

void print_error(const Error& error, bool json) {
    if (json) {
        std::cout << perfcast::to_line(perfcast::to_json(error)) << '\n';
    } else {
        std::cerr << "error: " << perfcast::printable_message(error.what()) << '\n';
    }
}

int list_devices(const Options& options) {
    const std::vector<perfcast::Device> devices = perfcast::builtin_devices();
    if (!options.json) std::cout << perfcast::device_table(devices, terminal_style());
    for (const perfcast::Device& device : options.json ? devices : std::vector<perfcast::Device>{})
        std::cout << perfcast::to_line(perfcast::to_json(device)) << '\n';
    return 0;
}

int run_batch(const Options& options) {
    perfcast::BatchOptions batch{.workers = options.workers, .defaults = options.record};
    batch.source_root = options.source_root.value_or(std::filesystem::path(options.batch).parent_path());
    // What the command line names is found from here, and not from the source root.
    if (!options.devices.empty()) {
        const std::string& device = options.devices.front();
        if (options.workers.model.empty()) perfcast::find_device(device);
        batch.defaults["device"] =
            std::filesystem::is_regular_file(device) ? std::filesystem::absolute(device).string() : device;
    }
    if (batch.defaults.contains("include_dirs")) {
        for (perfcast::Json& folder : batch.defaults["include_dirs"])
            folder = std::filesystem::absolute(folder.get<std::string>());
    }
    std::ifstream file;
    if (options.batch != "-") {
        file.open(options.batch, std::ios::binary);
        if (!file || std::filesystem::is_directory(options.batch))
            throw Error(perfcast::ErrorCode::file_error,
                        "cannot read the batch file '" + options.batch + "'");
    }
    const std::size_t refused = perfcast::predict_batch(file.is_open() ? file : std::cin, std::cout, batch);
    if (refused > 0)
        std::cerr << "error: " << refused << " of the launches were refused; their lines say why\n";
    return refused > 0 ? exit_refused : 0;
}

int run_launch(const Options& options) {
    std::vector<perfcast::Launch> launches(
        std::max<std::size_t>(options.devices.size(), 1),
        perfcast::parse_launch(options.record, options.source_root.value_or("")));
    for (std::size_t i = 0; i < options.devices.size(); ++i) launches[i].device = options.devices[i];
    // One worker lets the devices share an emulation.
    perfcast::WorkerOptions workers = options.workers;
    workers.jobs = 1;

    std::vector<Prediction> predictions;
    std::set<std::string> said;
    for (const perfcast::Outcome& outcome : perfcast::predict_isolated(launches, workers)) {
        if (const auto* error = std::get_if<Error>(&outcome)) {
            if (options.json || said.insert(error->what()).second) print_error(*error, options.json);
            continue;
        }
        const Prediction& prediction = predictions.emplace_back(std::get<Prediction>(outcome));
        if (options.json) std::cout << perfcast::to_line(perfcast::to_json(prediction)) << '\n';
        for (const std::string& warning : prediction.warnings) {
            if (said.insert(warning).second)
                std::cerr << "warning: " << perfcast::printable_message(warning) << '\n';
        }
    }
    if (!options.json && !predictions.empty() && workers.inputs.prompt) {
        std::cout << predictions.front().prompt;
    } else if (!options.json && !predictions.empty()) {
        std::cout << (launches.size() == 1 ? perfcast::text_report(predictions.front(), terminal_style())
                                           : perfcast::comparison_report(predictions, terminal_style()));
    }
    return predictions.size() == launches.size() ? 0 : exit_refused;
}

int run(const Options& options) {
    try {
        if (options.list_devices) return list_devices(options);
        return options.batch.empty() ? run_launch(options) : run_batch(options);
    } catch (const Error& error) {
        print_error(error, options.json && options.batch.empty());
        return exit_refused;
    }
}

}  // namespace
}  // namespace perfpredict

int main(int argc, char** argv) try {
    std::ios::sync_with_stdio(false);
    const auto parsed = perfpredict::parse_options(argc, argv);
    const auto* options = std::get_if<perfpredict::Options>(&parsed);
    const int status = options != nullptr ? perfpredict::run(*options) : std::get<int>(parsed);
    // Destroying LLVM's thousands of static objects would be a twentieth of a small prediction.
    if (std::cout.flush()) std::_Exit(status);
    std::cerr << "error: cannot write the output\n";
    return perfpredict::exit_refused;
} catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return perfpredict::exit_refused;
}
