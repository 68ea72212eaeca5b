// What the tools with several commands share.
#pragma once

#include <chrono>

#include <CLI/CLI.hpp>

namespace tools {

/// An option whose text `read` takes. What that refuses is wrong usage.
CLI::Option* add_parsed_option(CLI::App& command, const std::string& flags, const std::string& form,
                               const std::string& help, const std::function<void(const std::string&)>& read);
CLI::Option* add_seconds_option(CLI::App& command, const std::string& flag,
                                std::chrono::duration<double>& seconds, const std::string& help);

/// Parses the command line, runs the command, and returns the exit code.
int run_commands(CLI::App& app, int argc, const char* const* argv);

}  // namespace tools
