// perftrain: trains models on measured launches, and scores them.
#include <atomic>
#include <csignal>
#include <iostream>
#include <mutex>

#include "commands.hpp"
#include "perfcast/json.hpp"
#include "perfcast/report.hpp"
#include "perfcast/train.hpp"
#include "progress_bar.hpp"

namespace perftrain {
namespace {

using perfcast::FitOptions;
using tools::add_parsed_option;

constexpr const char* examples =
    R"(A DATASET is what perfgen wrote, a file of launch records, or a file in LLMPerf's format.

Examples:
  perftrain fit data --arch codegen --size tiny --with-analysis -o model
  perftrain fit data --arch codegen --pretrained Salesforce/codegen-350M-multi -o model
  mpirun -n 4 perftrain fit data --arch codegen --pretrained Salesforce/codegen-2B-multi --lora 16 -o model
  perftrain eval other-data --model model --plots plots)";

struct Options {
    perfcast::DataOptions data;
    FitOptions fit;
    std::filesystem::path plots;
    bool unseen_only = false;
    bool json = false;
    perfcast::Reporter reporter{.progress = tools::ProgressBar(), .note = [](const std::string& message) {
                                    std::cerr << tools::clear_line() << perfcast::printable_message(message)
                                              << '\n';
                                }};
};

/// Signals are caught from the first call on, since before the first step there is nothing to save. A second
/// signal ends the program at once.
bool is_interrupted() {
    static std::atomic<bool> is_signalled;
    static std::once_flag once;
    std::call_once(once, [] {
        struct sigaction action{};
        action.sa_handler = [](int /*signal*/) { is_signalled = true; };
        action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
        for (const int signal : {SIGINT, SIGTERM, SIGUSR1}) sigaction(signal, &action, nullptr);
    });
    return is_signalled;
}

template <typename Value>
CLI::Option* add_number(CLI::App& command, const std::string& flags, Value& value, const std::string& help,
                        double least, double most = 1e9) {
    const auto is_number = [](const std::string& text) {
        return text.find_first_of("nN") == std::string::npos ? "" : "'" + text + "' is not a number";
    };
    return command.add_option(flags, value, help)
        ->type_name("N")
        ->check(is_number)
        ->check(CLI::Range(least, most).description(""));
}

template <typename Choice>
void add_choice(CLI::App& command, const std::string& flag, Choice& choice,
                const std::vector<std::string>& names, const std::string& help) {
    const auto read = [&choice, names](const std::string& name) {
        choice = static_cast<Choice>(std::ranges::find(names, name) - names.begin());
    };
    command.add_option_function<std::string>(flag, read, help)
        ->type_name(CLI::detail::join(names, "|"))
        ->transform(CLI::IsMember(names, CLI::ignore_case).description(""));
}

void add_data_options(CLI::App& command, Options& options) {
    perfcast::DataOptions& data = options.data;
    command.add_option("datasets", data.datasets)->required()->type_name("");
    command.add_flag("--json", options.json, "Write the result as JSON");
    command.option_defaults()->group("Rows");
    command
        .add_option("--source-root", data.source_root,
                    "Where records' relative paths start (default: beside them)")
        ->type_name("DIR");
    command
        .add_option("-d,--device", data.device,
                    "The profile of rows that name none; rows of others are left out")
        ->type_name("PROFILE");
    const auto keep_only = [&data](const std::vector<std::string>& rules) {
        for (const std::string& rule : rules) {
            const auto equals = rule.find('=');
            if (equals == std::string::npos)
                throw CLI::ValidationError("--only", "give FIELD=VALUE, such as cache=warm");
            for (const std::string& value : CLI::detail::split(rule.substr(equals + 1), ','))
                data.only[rule.substr(0, equals)].push_back(value);
        }
    };
    command
        .add_option_function<std::vector<std::string>>("--only", keep_only,
                                                       "Keep the rows with such a field, as strategy=simple")
        ->type_name("FIELD=VALUE,...")
        ->allow_extra_args(false);
    add_number(command, "-j,--jobs", data.workers.jobs,
               "Processes that analyse rows (default: one for each core)", 1, 4096);
}

void add_model_options(CLI::App& command, FitOptions& fit) {
    command.option_defaults()->group("Model");
    command.add_option("--arch", "The kind of model")
        ->required()
        ->type_name("codegen")
        ->check(CLI::IsMember({"codegen"}, CLI::ignore_case).description(""));
    CLI::Option* pretrained =
        command.add_option("--pretrained", fit.pretrained, "A folder or a Hugging Face name to fine-tune")
            ->type_name("NAME");
    command.add_option("--size", fit.size, "Train from scratch (default: tiny)")
        ->type_name("tiny|small")
        ->transform(CLI::IsMember({"tiny", "small"}, CLI::ignore_case).description(""))
        ->excludes(pretrained);
    add_choice(command, "--head", fit.head, {"last", "concat"},
               "The released code's, or the paper's (default: last)");
    command.add_flag("--with-analysis", fit.with_analysis,
                     "Start from the analytic estimate, and learn its error");
    add_number(command, "--lora", fit.lora_rank, "Train only adapters of this rank, and the head", 1, 4096)
        ->needs(pretrained);
}

void add_recipe_options(CLI::App& command, FitOptions& fit) {
    command.option_defaults()->group("Recipe (defaults: pretrained; from scratch)");
    add_number(command, "--epochs", fit.epochs, "At most (30; 10 to 60, by the data's size)", 1, 1e6);
    add_number(command, "--max-steps", fit.max_steps, "End after this many steps", 1);
    add_number(command, "--patience", fit.patience, "Stop after this many epochs without a better one (15)",
               1);
    add_number(command, "--learning-rate", fit.learning_rate, "At its peak (1e-6, or 1e-4 with --lora; 2e-3)",
               0, 1e30);
    add_number(command, "--warmup-steps", fit.warmup_steps, "(1000; a twentieth of all)", 0);
    add_number(command, "--batch-size", fit.batch_size, "Launches of one kernel that run together (8)", 1,
               1e6);
    add_number(command, "--accumulate", fit.accumulate, "Batches in a step, over all ranks (16; 4)", 1, 1e6);
    add_number(command, "--weight-decay", fit.weight_decay, "(0.01)", 0, 100);
    add_number(command, "--clip", fit.clip, "The largest norm of a gradient; 0 for none (1)", 0);
    add_number(command, "--dropout", fit.dropout, "Of embeddings and blocks' outputs (the config's; 0)", 0,
               0.99);
    add_number(command, "--validation", fit.validation_share, "The share of families held back (0.1)", 1e-6,
               0.99);
    add_number(command, "--seed", fit.seed, "(1)", 0, 0x1p64);
}

void add_fit(CLI::App& app, Options& options) {
    CLI::App& command = *app.add_subcommand("fit", "Train a model; run it again to resume");
    FitOptions& fit = options.fit;
    command.add_option("-o,--output", fit.output, "The model's folder")->required()->type_name("MODEL");
    command.add_flag("--overwrite", fit.overwrite, "Start afresh, where the folder has another model");
    add_data_options(command, options);
    add_model_options(command, fit);
    add_recipe_options(command, fit);
    command.option_defaults()->group("Machine");
    add_choice(command, "--backend", fit.backend, {"auto", "cpu", "cuda"},
               "(default: CUDA where there is a GPU)");
    add_choice(command, "--precision", fit.precision, {"auto", "fp32", "bf16"},
               "(default: bf16 on a GPU that has it)");
    command.add_flag("--checkpoint-activations", fit.checkpoint_activations,
                     "Take less memory and about a third more time");
    add_number(command, "--threads", fit.threads, "For each rank (default: its share of the cores)", 1, 4096);
    tools::add_seconds_option(command, "--save-every", fit.save_every, "Between checkpoints (default: 300)");
    command.callback([&] {
        fit.is_interrupted = is_interrupted;
        const perfcast::Json summary = perfcast::fit_codegen(options.data, fit, options.reporter);
        if (summary.is_null()) return;
        std::cout << (options.json ? perfcast::to_line(summary) + '\n' : perfcast::fit_summary_text(summary));
    });
}

void add_eval(CLI::App& app, Options& options) {
    CLI::App& command = *app.add_subcommand("eval", "Compare predictions with measured times");
    std::filesystem::path& model = options.data.workers.model;
    add_parsed_option(command, "-m,--model", "MODEL", "(default: analytic)",
                      [&](const std::string& name) { model = name == "analytic" ? "" : name; });
    command.add_flag("--unseen", options.unseen_only, "Leave out the families that the model was trained on");
    command.add_option("--plots", options.plots, "Draw the results into this folder, as SVG")
        ->type_name("DIR");
    add_data_options(command, options);
    command.callback([&] {
        const auto rows = perfcast::evaluate(options.data, options.unseen_only, options.reporter);
        const perfcast::Json score = perfcast::score(rows);
        std::cout << (options.json ? perfcast::to_line(score) + '\n' : perfcast::score_text(score))
                  << std::flush;
        if (!options.plots.empty())
            perfcast::write_score_plots(rows, options.plots,
                                        model.empty() ? "" : perfcast::metrics_log(model));
        if (score.at("failed") == score.at("rows"))
            throw perfcast::Error(perfcast::ErrorCode::bad_dataset,
                                  "no row could be predicted: " + rows.front().failure);
    });
}

}  // namespace
}  // namespace perftrain

int main(int argc, char** argv) try {
    // perfpredict starts it so.
    if (argc == 3 && std::string_view(argv[1]) == "serve") perfcast::serve_model(argv[2]);
    CLI::App app("Trains models of kernels' times on measured launches, and scores them.", "perftrain");
    perftrain::Options options;
    perftrain::add_fit(app, options);
    perftrain::add_eval(app, options);
    app.footer(perftrain::examples);
    return tools::run_commands(app, argc, argv);
} catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
}
