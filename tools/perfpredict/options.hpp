// perfpredict's command line.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "command_line.hpp"
#include "perfcast/predict.hpp"

namespace perfpredict {

using tools::exit_refused;
using tools::exit_usage;

struct Options {
    perfcast::Json record = perfcast::Json::object();  ///< the launch, or a batch's defaults
    std::vector<std::string> devices;
    std::string batch;
    std::optional<std::filesystem::path> source_root;
    perfcast::WorkerOptions workers;
    bool json = false;
    bool list_devices = false;
};

/// The options, or the exit code after help or a usage error has been printed.
std::variant<Options, int> parse_options(int argc, const char* const* argv);

}  // namespace perfpredict
