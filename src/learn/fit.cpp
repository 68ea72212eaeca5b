// From data sets and options to a model's folder.
#include "core/hash.hpp"
#include "core/layout.hpp"
#include "core/text.hpp"
#include "estimate/features.hpp"
#include "learn/memory.hpp"
#include "learn/start.hpp"
#include "learn/trainer.hpp"
#include "measure/calibration/guess.hpp"
#include "perfcast/json.hpp"

namespace perfcast {
namespace learn {
namespace {

constexpr std::string_view memory_advice =
    "try --checkpoint-activations, a smaller --batch-size, or --lora 16";

std::set<std::string> families_of(std::span<const KernelExamples> kernels) {
    std::set<std::string> names;
    for (const KernelExamples& kernel : kernels)
        names.insert(kernel.stated_families.begin(), kernel.stated_families.end());
    return names;
}

class Fitting {
public:
    Fitting(Examples examples, const FitOptions& options, const Reporter& reporter)
        : options_(options),
          reporter_(reporter),
          failed_rows_(examples.failed),
          split_(split_by_family(std::move(examples.kernels), options.validation_share, options.seed)),
          start_(choose_start(options, split_.training, reporter)),
          shape_(parse_codegen_config(start_.transformer, "the config")),
          training_(tokenise_part(split_.training, "training")),
          validation_(tokenise_part(split_.validation, "validation")),
          recipe_(choose_recipe(options, training_)),
          config_{.transformer = start_.transformer,
                  .arch = "codegen",
                  .head = std::string(head_names[static_cast<std::size_t>(options.head)]),
                  .lora_rank = options.lora_rank,
                  .padding_token = start_.tokenizer.end_of_text(),
                  .features = std::move(examples.feature_names),
                  .features_version = features_version,
                  .provenance = std::move(examples.provenance),
                  .training = recipe_} {
        config_.training["pretrained"] = options.pretrained;
        if (const auto& earlier = start_.earlier) {
            keeps_head_ = earlier->head == config_.head && earlier->features == config_.features;
            if (keeps_head_) config_.floor = earlier->floor;
            if (!keeps_head_)
                reporter.note(
                    "the pretrained model has another --head or --with-analysis, so the head starts anew");
        }
        for (const KernelSamples& kernel : training_.kernels) {
            for (const Sample& sample : kernel.samples) {
                usual_target_ += sample.target / static_cast<double>(training_.rows);
                // The released code's softplus cannot go below a microsecond, which is quick only for a GPU.
                if (sample.target < 0)
                    config_.floor = std::min(config_.floor, std::floor(sample.target) - 1.0);
            }
        }
    }

    Json run(const Ranks& ranks) {
        use_threads(options_.threads, ranks.local_count());
        const Placement placement =
            choose_placement(options_.backend, options_.precision, ranks.local_rank());
        std::optional<RunFolder> folder;
        if (ranks.is_first()) folder.emplace(options_.output);
        const Json identity = describe_identity();
        auto checkpoint = options_.overwrite ? std::nullopt : find_checkpoint(options_.output, identity);
        if (!ranks.agree_on(hash_text(to_line(identity), checkpoint ? checkpoint->state.step + 1 : 0)))
            refuse(ErrorCode::training_failed,
                   "the ranks see different data or checkpoints; put both on a shared file system");

        const std::vector<ParameterSpec> specs = Regressor::specs(config_, usual_target_);
        if (placement.device.is_cpu())
            require_memory(needed_bytes(specs, placement) * ranks.local_count(), memory_advice);
        const auto find = [&](const ParameterSpec& spec) {
            const bool is_head = !spec.is_pretrained && !CodeGen::is_adapter(spec.name);
            const bool is_given = (spec.is_pretrained && start_.pretrained) || (is_head && keeps_head_);
            return is_given ? CodeGen::read_merged(*start_.pretrained, spec) : Tensor();
        };
        const Regressor model(config_, make_parameters(specs, placement, options_.seed, find), placement);
        start_.pretrained.reset();
        NamedTensors changing;
        for (const ParameterSpec& spec : specs) {
            if (spec.is_trained || !spec.is_pretrained)
                changing[spec.name] = model.parameters().at(spec.name);
        }

        describe_run(specs, placement, ranks);
        if (folder && !checkpoint) folder->clear();
        if (folder) write_description();
        return summarise(train({.options = options_,
                                .recipe = recipe_,
                                .model = model,
                                .training = training_,
                                .validation = validation_,
                                .ranks = ranks,
                                .folder = folder ? &*folder : nullptr,
                                .reporter = reporter_,
                                .changing = std::move(changing)},
                               identity, std::move(checkpoint)));
    }

private:
    [[nodiscard]] Samples tokenise_part(std::span<const KernelExamples> kernels,
                                        std::string_view part) const {
        Samples samples = tokenise(kernels, start_.tokenizer, shape_.context);
        if (samples.rows > 0) return samples;
        refuse(ErrorCode::bad_dataset,
               "all {} prompts for {} are longer than the model's {} tokens; add shorter kernels",
               samples.too_long, part, shape_.context);
    }

    /// The names are for people, in the refusal to resume.
    [[nodiscard]] Json describe_identity() const {
        return {{"rows", to_hex(training_.fingerprint() + scramble(validation_.fingerprint()))},
                {"device", config_.provenance.device.id},
                {"transformer", to_hex(hash_text(to_line(config_.transformer)))},
                {"--pretrained", to_hex(start_.fingerprint)},
                {"--head", config_.head},
                {"--lora", config_.lora_rank},
                {"--with-analysis", options_.with_analysis},
                {"--seed", recipe_.seed},
                {"--batch-size", recipe_.batch_size},
                {"--accumulate", recipe_.accumulate}};
    }

    [[nodiscard]] double needed_bytes(std::span<const ParameterSpec> specs,
                                      const Placement& placement) const {
        double most = 0;
        for (const Batch& batch : make_batches(training_, recipe_.batch_size))
            most = std::max(most, activation_bytes(shape_, batch, options_.checkpoint_activations));
        return most + parameter_bytes(specs, placement);
    }

    void describe_run(std::span<const ParameterSpec> specs, const Placement& placement,
                      const Ranks& ranks) const {
        reporter_.note(fmt::format(
            "{} rows of {} kernels for training, and {} of {} for validation; {} over-long prompts dropped",
            training_.rows, training_.kernels.size(), validation_.rows, validation_.kernels.size(),
            training_.too_long + validation_.too_long));
        if (config_.provenance.device.id == calibration::unnamed_device)
            reporter_.note(
                "warning: the rows name no device; give one with --device, which is v100s for LLMPerf's own");
        if (!split_.is_by_family)
            reporter_.note("warning: there is only one family, so validation says nothing of unseen kernels");
        double trained = 0;
        for (const ParameterSpec& spec : specs) trained += spec.is_trained ? spec.count() : 0;
        reporter_.note(fmt::format(
            "training {:.0f} parameters for {} steps, on {}{}", trained, recipe_.steps, placement.describe(),
            ranks.count() > 1 ? fmt::format(" in each of {} ranks", ranks.count()) : ""));
        if (ranks.count() > recipe_.accumulate)
            reporter_.note(
                fmt::format("warning: a step has only {} batches, so some ranks idle; raise --accumulate",
                            recipe_.accumulate));
        if (recipe_.warmup_steps > recipe_.steps)
            reporter_.note(
                fmt::format("warning: the run ends within its {} steps of warm-up; lower --warmup-steps",
                            recipe_.warmup_steps));
    }

    void write_description() const {
        // First, since it marks the folder as ours.
        write_json(to_json(config_), options_.output / model_file::config);
        start_.tokenizer.save(options_.output);
        write_json(
            {{"training", families_of(split_.training)}, {"validation", families_of(split_.validation)}},
            options_.output / model_file::split);
    }

    [[nodiscard]] Json summarise(const TrainingResult& result) const {
        const Validation& best = result.state.best.value();
        return {{"model", options_.output.string()},
                {"device", config_.provenance.device.id},
                {"training_rows", training_.rows},
                {"training_kernels", training_.kernels.size()},
                {"validation_rows", validation_.rows},
                {"validation_kernels", validation_.kernels.size()},
                {"too_long", training_.too_long + validation_.too_long},
                {"failed", failed_rows_},
                {"steps", result.state.step},
                {"samples_per_second", result.samples_per_second},
                {"best_epoch", best.epoch},
                {"validation_loss", best.loss},
                {"validation_mape_pct", best.mape_pct}};
    }

    const FitOptions& options_;
    const Reporter& reporter_;
    std::size_t failed_rows_;
    Split split_;
    Start start_;
    CodeGenConfig shape_;
    Samples training_;
    Samples validation_;
    Recipe recipe_;
    ModelConfig config_;
    double usual_target_ = 0;
    bool keeps_head_ = false;  ///< that of the pretrained model
};

}  // namespace
}  // namespace learn

Json fit_codegen(const DataOptions& data, const FitOptions& options, const Reporter& reporter) {
    const Reporter own = learn::launched_as().rank == 0 ? reporter : Reporter{};
    learn::refuse_foreign_folder(options.output);
    Json summary;
    learn::with_torch_errors(
        [&] {
            // Preparing forks, which is not safe once MPI and libtorch have started their threads.
            learn::Fitting fitting(learn::make_examples(data, options.with_analysis, own), options, own);
            const learn::Ranks ranks;
            summary = fitting.run(ranks);
            if (!ranks.is_first()) summary = {};
        },
        learn::memory_advice);
    return summary;
}

std::string fit_summary_text(const Json& summary) {
    return layout::printable(fmt::format(
               "{} has the model of epoch {:.3g} for {}: MAPE {:.1f}% on {} validation rows",
               summary.at("model").get<std::string>(), summary.at("best_epoch").get<double>(),
               summary.at("device").get<std::string>(), summary.at("validation_mape_pct").get<double>(),
               summary.at("validation_rows").dump())) +
           '\n';
}

}  // namespace perfcast
