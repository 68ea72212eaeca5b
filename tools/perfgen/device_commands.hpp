// The commands that need only a driver, which perfgen and perfgen-worker share.
#pragma once

#include <CLI/CLI.hpp>

#include "perfcast/measure.hpp"
#include "progress_bar.hpp"

namespace perfgen {

/// The values of the options. One command runs, so the commands can share them.
struct DeviceOptions {
    std::string dataset;
    std::string output;
    std::string device;
    std::string like;
    std::optional<perfcast::Shard> shard;
    bool json = false;
    perfcast::MeasureOptions measuring{.progress = ProgressBar()};

    [[nodiscard]] std::vector<perfcast::OpenClDevice> devices() const;
    [[nodiscard]] perfcast::Shard own_shard() const;
};

/// An option whose text `read` takes. What that refuses is wrong usage.
CLI::Option* add_parsed_option(CLI::App& command, const std::string& flags, const std::string& form,
                               const std::string& help, const std::function<void(const std::string&)>& read);
CLI::Option* add_seconds_option(CLI::App& command, const std::string& flag,
                                std::chrono::duration<double>& seconds, const std::string& help);

void add_device_option(CLI::App& command, DeviceOptions& options);
void add_shard_option(CLI::App& command, DeviceOptions& options);
void add_measuring_options(CLI::App& command, DeviceOptions& options);

/// devices, measure and calibrate.
void add_device_commands(CLI::App& app, DeviceOptions& options);

/// Prints a data set's summary, and fails where it has none of `needed`, such as "rows".
void print_summary(const std::filesystem::path& dataset, bool json, const char* needed = nullptr);

/// Parses the command line, runs the command, and returns the exit code.
int run_commands(CLI::App& app, int argc, const char* const* argv);

}  // namespace perfgen
