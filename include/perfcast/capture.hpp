// Whole programs: runs the host's code against a stand-in GPU, and predicts what it launches.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <iosfwd>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "perfcast/predict.hpp"
#include "perfcast/report.hpp"

namespace perfcast {

struct HostProgram {
    /// A launch record for each source file, with its language, macros, include folders and options. With
    /// none, the first of `arguments` is an executable that uses OpenCL.
    std::vector<Json> files;
    std::vector<std::string> arguments;
    std::filesystem::path root;  ///< what relative paths start from. The program runs in the current folder
};

/// The files of a compile_commands.json, each with its flags. Where it builds several programs, `targets` are
/// parts of the paths of the wanted sources or objects.
std::vector<Json> read_compile_commands(const std::filesystem::path& file,
                                        const std::vector<std::string>& targets = {});

struct CaptureOptions {
    std::chrono::duration<double> timeout{60};  ///< for the program, once it is compiled; zero for none
    std::uint64_t memory_bytes = 0;             ///< zero for three quarters of the machine's
    bool first_launches = false;        ///< record each kernel once, and stop when all have been launched
    std::filesystem::path data_folder;  ///< required; it gets the contents of the buffers that matter
    std::ostream* output = nullptr;     ///< gets the start of what the program prints
    std::filesystem::path runner;       ///< perfcast-host, by default beside this program
    /// For the estimates that tell which launches take about as long.
    std::uint64_t step_budget = EmulationOptions().step_budget;
    bool follows_cache = true;  ///< a launch whose data has left the cache gets a record that says so
    /// The microseconds of each of some launch records, for the program's events. It is asked for each record
    /// at most once, in their order. Without it, events give the host's time.
    std::function<std::vector<double>(std::span<const Json> records)> time_launches;
};

struct Capture {
    /// A launch record for each group of like launches, and then for each kernel that was never launched.
    /// docs/formats.md has the fields.
    std::vector<Json> launches;
    std::vector<std::string> warnings;
    std::vector<std::string> omissions;  ///< the launches that a real run would add, as noun phrases
    std::optional<Error> failure;        ///< why the program did not run to its end
    bool depends_on_device = false;      ///< it asked about the GPU, so another may get other launches
    bool has_refused_launch = false;     ///< one that the GPU would not take
    double most_cached_bytes = 0;        ///< any GPU whose cache holds more would be in the same states
};

/// Runs the program's own code, with the rights of this process. Throws `Error` where it has no kernel that
/// compiles.
Capture capture(const HostProgram& program, const std::string& device, const CaptureOptions& options);

struct PredictedLaunch {
    Json record;
    Outcome outcome;
};

/// A program on one device.
struct ProgramPrediction {
    std::vector<PredictedLaunch> launches;
    double total_us = 0;                 ///< of the launches that were made and predicted
    std::vector<std::string> omissions;  ///< what the total leaves out; it is whole only where there are none
    std::vector<std::string> warnings;
    std::optional<Error> failure;
    bool has_refused_launch = false;

    /// Whether it ran to its end and made launches, each of which the GPU would take and was predicted.
    [[nodiscard]] bool has_succeeded() const;
};

struct ProgramOptions {
    CaptureOptions
        capture;  ///< its data folder is chosen where it is empty; the workers give its steps and times
    WorkerOptions workers;
    Json conditions =
        Json::object();  ///< fields for every record, such as "cache", which otherwise follows the program
    std::filesystem::path
        save_launches;  ///< records that replay as a batch, with their data in a folder beside
};

/// The program runs again for each device whose answers might change its launches. No device is the default
/// one.
std::vector<ProgramPrediction> predict_program(const HostProgram& program,
                                               const std::vector<std::string>& devices,
                                               const ProgramOptions& options = {});

/// The launch's prediction or error, with how often it was made, its arguments and the totals.
Json to_json(const PredictedLaunch& launch, const ProgramPrediction& program);

/// A row for each kernel, block size and state of the cache, the total, and the report on the launch that
/// takes longest.
std::string program_report(const ProgramPrediction& program, const ReportStyle& style = {});

}  // namespace perfcast
