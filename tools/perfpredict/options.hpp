// perfpredict's command line.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "perfcast/predict.hpp"

namespace perfpredict {

inline constexpr int exit_refused = 1;
inline constexpr int exit_usage = 2;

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
