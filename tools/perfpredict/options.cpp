#include "options.hpp"

#include <CLI/CLI.hpp>

#include "perfcast/version.hpp"

namespace perfpredict {
namespace {

using perfcast::Json;

constexpr const char* examples = R"(Only the file is required; what is left out is chosen and reported.
K, M and G are powers of two.

Examples:
  perfpredict saxpy.cl --global 16M --local 256 --arg n=16M --device h100
  perfpredict gemm.cl --kernel gemm --global 1024x1024 --local 16x16 -D TS=16 --json
  perfpredict blur.cl --device a100,h100,mi300x
  perfpredict --batch launches.jsonl --source-root kernels)";

/// What is typed in a form that the launch record does not have.
struct Shorthand {
    std::vector<std::string> files;
    std::vector<std::string> defines;
    std::vector<std::string> arguments;
    std::vector<std::uint64_t> grid;
};

template <typename Value>
CLI::Option* add_field(CLI::App& app, Json& record, const std::string& flags, const char* field,
                       const std::string& help) {
    return app.add_option_function<Value>(
        flags, [&record, field](const Value& value) { record[field] = value; }, help);
}

void add_launch_options(CLI::App& app, Options& options, Shorthand& shorthand) {
    using Text = std::string;
    using Texts = std::vector<std::string>;
    Json& record = options.record;
    app.option_defaults()->group("Source");
    add_field<Text>(app, record, "-k,--kernel", "kernel", "The kernel, where there are several")
        ->type_name("NAME");
    app.add_option("-D,--define", shorthand.defines, "Define a macro")
        ->type_name("NAME[=VALUE]")
        ->allow_extra_args(false);
    add_field<Texts>(app, record, "-I,--include", "include_dirs", "Look for headers here")
        ->type_name("DIR")
        ->allow_extra_args(false);
    add_field<Texts>(app, record, "--option", "options", "A build option; -cl-* may also be given bare")
        ->type_name("OPTION")
        ->allow_extra_args(false);
    add_field<Text>(app, record, "--language", "language", "The language, where the extension misleads")
        ->type_name("opencl");

    app.option_defaults()->group("Launch");
    CLI::Option* global =
        add_field<Text>(app, record, "-g,--global", "global", "Work-items, such as 16M or 1024x1024")
            ->type_name("SIZES");
    CLI::Option* local = add_field<Text>(app, record, "-l,--local,--block", "local", "Work-items in a group")
                             ->type_name("SIZES");
    app.add_option_function<Text>(
           "--grid", [&](const Text& text) { shorthand.grid = perfcast::parse_sizes(text); },
           "Work-groups, instead of --global")
        ->type_name("SIZES")
        ->excludes(global)
        ->needs(local);
    app.add_option("-a,--arg", shorthand.arguments, "n=16M, v=1,2, s.field=3, x.count=1M, x=@data.npy")
        ->type_name("NAME=VALUE")
        ->allow_extra_args(false);
    add_field<Text>(app, record, "--shared-bytes", "shared_bytes", "Dynamic shared memory for each group")
        ->type_name("SIZE");

    app.option_defaults()->group("Device");
    app.add_option("-d,--device", options.devices, "GPUs, or profile files (default: a100)")
        ->type_name("ID,...")
        ->delimiter(',')
        ->allow_extra_args(false);
    add_field<Text>(app, record, "--cache", "cache", "Whether the launch has just run (default: warm)")
        ->type_name("warm|cold");
    add_field<Text>(app, record, "--timer", "timer", "What the time includes (default: events)")
        ->type_name("events|profiler|batch");
    add_field<Text>(app, record, "--clock-mhz", "clock_mhz", "The core clock, where it is locked")
        ->type_name("MHZ");
}

void add_effort_options(CLI::App& app, perfcast::WorkerOptions& workers) {
    app.option_defaults()->group("Effort");
    app.add_option("-j,--jobs", workers.jobs, "Worker processes (default: one for each core)")
        ->type_name("N")
        ->check(CLI::Range(1, 4096).description(""));
    app.add_option_function<double>(
           "--timeout", [&](double seconds) { workers.timeout = std::chrono::duration<double>(seconds); },
           "For one launch; 0 for none (default: 30)")
        ->type_name("SECONDS")
        ->check(CLI::Range(0.0, 1e9).description(""));
    app.add_option_function<std::string>(
           "--steps",
           [&](const std::string& text) {
               workers.emulation.step_budget = perfcast::parse_sizes(text).front();
           },
           "Warp instructions to emulate, roughly (default: 600000)")
        ->type_name("N");
    app.add_flag_callback(
        "--exhaustive", [&] { workers.emulation.sample = false; }, "Emulate every group and iteration");
}

void expand(const Shorthand& shorthand, Json& record) {
    if (shorthand.files == std::vector<std::string>{"-"}) {
        record["code"] = std::string(std::istreambuf_iterator<char>(std::cin), {});
    } else if (!shorthand.files.empty()) {
        record["source"] = shorthand.files;
    }
    for (const std::string& define : shorthand.defines) {
        const auto equals = define.find('=');
        record["defines"][define.substr(0, equals)] =
            equals == std::string::npos ? "1" : define.substr(equals + 1);
    }
    perfcast::Launch launch = perfcast::parse_launch(record);
    for (const std::string& assignment : shorthand.arguments) perfcast::set_argument(launch, assignment);
    if (!shorthand.arguments.empty()) record["args"] = launch.args;
    for (std::size_t d = 0;
         d < std::max(shorthand.grid.size(), launch.local.size()) && !shorthand.grid.empty(); ++d) {
        const auto side = [d](const std::vector<std::uint64_t>& sizes) {
            return d < sizes.size() ? sizes[d] : 1;
        };
        std::uint64_t items = 0;
        if (__builtin_mul_overflow(side(shorthand.grid), side(launch.local), &items))
            throw CLI::ValidationError("--grid times --block does not fit in 64 bits");
        record["global"].push_back(items);
    }
}

}  // namespace

std::variant<Options, int> parse_options(int argc, const char* const* argv) {
    Options options;
    Shorthand shorthand;
    CLI::App app("Predicts how long a GPU kernel takes, and why, without the GPU.", "perfpredict");
    app.set_version_flag("--version", "perfpredict " + std::string(perfcast::version()));
    app.footer(examples);
    app.get_formatter()->column_width(36);
    app.get_formatter()->enable_footer_formatting(false);
    CLI::Option* files =
        app.add_option("file", shorthand.files, "OpenCL C source, or - for stdin; several are concatenated")
            ->type_name("");
    app.add_flag("--json", options.json, "Write one line of JSON for each device");
    app.add_option("--batch", options.batch, "Predict each launch record of a JSONL file, or of - for stdin")
        ->type_name("FILE")
        ->excludes(files);
    app.add_option("--source-root", options.source_root,
                   "Where relative paths start (default: beside the batch)")
        ->type_name("DIR");
    app.add_option_function<std::string>(
           "-m,--model",
           [&](const std::string& model) { options.workers.model = model == "analytic" ? "" : model; },
           "A model that perftrain wrote, which then gives the time")
        ->type_name("DIR");
    app.add_flag("--show-prompt", options.workers.inputs.prompt, "Print what a language model would read");
    app.add_flag("--show-features", options.workers.inputs.features,
                 "Add to the JSON what --with-analysis would read");
    app.add_flag("--list-devices", options.list_devices, "List the built-in devices");
    add_launch_options(app, options, shorthand);
    add_effort_options(app, options.workers);
    // The help shows each value's form, and leaves the rules between options to their errors.
    for (CLI::Option* option : app.get_options()) option->option_text(option->get_type_name() + " ");
    try {
        app.parse(tools::command_words(argc, argv));
        if (shorthand.files.empty() && options.batch.empty() && !options.list_devices)
            throw CLI::ValidationError("name a kernel file, or use --batch or --list-devices");
        if (!options.batch.empty() && options.devices.size() > 1)
            throw CLI::ValidationError("--batch takes one --device, for the records that name none");
        options.json |= options.workers.inputs.features;
        expand(shorthand, options.record);
    } catch (const CLI::ParseError& error) {
        return app.exit(error) == 0 ? 0 : exit_usage;
    } catch (const perfcast::Error& error) {
        app.exit(CLI::ValidationError(error.what()));
        return exit_usage;
    }
    return options;
}

}  // namespace perfpredict
