#include "learn/trainer.hpp"

#include "core/statistics.hpp"
#include "core/text.hpp"

namespace perfcast::learn {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::uint64_t log_lines_per_epoch = 10;

/// Sums over rows.
struct Errors {
    double rows = 0;
    double losses = 0;
    double relative = 0;

    void add(const Errors& other) {
        rows += other.rows;
        losses += other.losses;
        relative += other.relative;
    }
    [[nodiscard]] double loss() const { return losses / rows; }
    [[nodiscard]] double mape_pct() const { return 100 * relative / rows; }
};

class Trainer {
public:
    explicit Trainer(const Training& job)
        : job_(job),
          recipe_(job.recipe),
          optimiser_(job.model.parameters(), job.recipe.weight_decay),
          saved_(job.changing) {
        saved_.insert(optimiser_.state().begin(), optimiser_.state().end());
    }

    void resume(const Checkpoint& checkpoint) {
        load_tensors(saved_, checkpoint.tensors);
        state_ = checkpoint.state;
        saved_step_ = state_.step;
        const char* limit = state_.step < recipe_.steps ? "--patience"
                            : job_.options.max_steps    ? "--max-steps"
                                                        : "--epochs";
        job_.reporter.note(
            is_finished() ? fmt::format("this run has finished; raise {} to go on, or add --overwrite", limit)
                          : fmt::format("resuming at step {}", state_.step));
    }

    void start(const Json& identity) {
        state_.identity = identity;
        if (const auto& correction = job_.model.correction()) {
            if (job_.ranks.is_first()) {
                correction->fit(job_.training, recipe_.seed, job_.reporter);
                correction->weigh(job_.validation);
            }
            for (const auto& [name, tensor] : job_.changing) {
                if (Correction::owns(name))
                    on_host(tensor, [&](std::span<float> values) { job_.ranks.take_from_first(values); });
            }
        }
        // Without the analysis, an untrained model is not worth keeping.
        validate(/*may_be_best=*/job_.model.correction().has_value());
    }

    TrainingResult run() {
        while (!is_finished()) {
            take_step();
            if (state_.step % recipe_.steps_per_epoch == 0 || state_.step == recipe_.steps)
                validate(/*may_be_best=*/true);
        }
        if (state_.step < recipe_.steps)
            job_.reporter.note(
                fmt::format("stopped early, after {} epochs without a better one", state_.epochs_since_best));
        return {.state = state_,
                .samples_per_second = rows_stepped_ > 0 ? rows_stepped_ / time_stepping_.count() : 0};
    }

private:
    [[nodiscard]] bool is_finished() const {
        return state_.step >= recipe_.steps || state_.epochs_since_best >= recipe_.patience;
    }
    [[nodiscard]] double epoch() const {
        return static_cast<double>(state_.step) / static_cast<double>(recipe_.steps_per_epoch);
    }

    /// From the log2 of each prediction over its time.
    [[nodiscard]] Errors sum_up(const std::vector<double>& errors) const {
        const Tensor own = to_tensor(errors);
        return {.rows = static_cast<double>(errors.size()),
                .losses = job_.model.losses(own).sum().item<double>(),
                .relative = own.exp2().sub(1).abs().sum().item<double>()};
    }

    std::span<const Batch> next_batches() {
        const std::uint64_t first = state_.step % recipe_.steps_per_epoch * recipe_.accumulate;
        if (first == 0 || batches_.empty()) {
            const Word seed = scramble(recipe_.seed) + (state_.step / recipe_.steps_per_epoch);
            batches_ = make_batches(job_.training, recipe_.batch_size, scramble(seed));
        }
        return std::span(batches_).subspan(
            first, std::min<std::size_t>(recipe_.accumulate, batches_.size() - first));
    }

    void take_step() {
        const Clock::time_point start = Clock::now();
        const std::span<const Batch> batches = next_batches();
        double rows = 0;
        for (const Batch& batch : batches) rows += static_cast<double>(batch.samples.size());
        std::vector<double> errors;
        for (std::size_t i = 0; i < batches.size(); ++i) {
            if (!job_.ranks.owns(i)) continue;
            const Word seed = scramble(scramble(recipe_.seed) ^ ((state_.step * recipe_.accumulate) + i));
            const auto predicted =
                to_floats(job_.model.learn(batches[i], 1 / rows, seed, job_.options.checkpoint_activations));
            for (std::size_t row = 0; row < predicted.size(); ++row)
                errors.push_back(predicted[row] - batches[i].samples[row]->target);
        }
        const Errors own = sum_up(errors);
        std::array sums{own.losses, own.relative, job_.options.is_interrupted() ? 1.0 : 0.0};
        job_.ranks.sum(sums);
        optimiser_.sum_gradients(job_.ranks);
        require_finite(sums[0], "loss");
        require_finite(optimiser_.clip(recipe_.clip), "gradient");
        // Only now are the last step's weights known to be good.
        if (sums[2] > 0) stop();
        if (Clock::now() - saved_at_ >= job_.options.save_every) save();
        const double rate =
            recipe_.learning_rate * linear_schedule(state_.step, recipe_.warmup_steps, recipe_.steps);
        optimiser_.update(state_.step++, rate);
        rows_stepped_ += rows;
        time_stepping_ += Clock::now() - start;
        record({rows, sums[0], sums[1]}, rate);
    }

    void record(const Errors& step, double rate) {
        since_log_.add(step);
        if (state_.step % std::max<std::uint64_t>(recipe_.steps_per_epoch / log_lines_per_epoch, 1) == 0) {
            logged_ = std::exchange(since_log_, {});
            log({{"loss", logged_.loss()}, {"mape_pct", logged_.mape_pct()}, {"learning_rate", rate}});
        }
        const Errors& shown = logged_.rows > since_log_.rows ? logged_ : since_log_;
        job_.reporter.progress("training", state_.step, recipe_.steps,
                               fmt::format("loss {:.3g}, MAPE {:.3g}%", shown.loss(), shown.mape_pct()));
    }

    void log(const Json& figures) {
        state_.log.emplace_back(Json{{"step", state_.step}, {"epoch", epoch()}}).update(figures);
        if (job_.folder != nullptr) job_.folder->save_log(state_);
    }

    /// The log2 of each prediction over its time, in rising order.
    [[nodiscard]] std::vector<double> validation_errors() const {
        const std::vector<Batch> batches = make_batches(job_.validation, recipe_.batch_size);
        std::vector<double> errors;
        PrefixCache cache;
        for (std::size_t i = 0; i < batches.size(); ++i) {
            const auto& samples = batches[i].samples;
            if (!job_.ranks.owns(i)) {
                errors.resize(errors.size() + samples.size());
                continue;
            }
            const std::vector<float> predicted = to_floats(job_.model.predict(batches[i], &cache));
            for (std::size_t row = 0; row < samples.size(); ++row)
                errors.push_back(predicted[row] - samples[row]->target);
        }
        job_.ranks.sum(errors);
        for (const double error : errors) require_finite(std::exp2(std::abs(error)), "validation error");
        std::ranges::sort(errors);
        return errors;
    }

    void validate(bool may_be_best) {
        const std::vector<double> errors = validation_errors();
        const Errors sums = sum_up(errors);
        const Validation now{.epoch = epoch(),
                             .loss = sums.loss(),
                             .mape_pct = sums.mape_pct(),
                             .interval = {std::min(std::exp2(-quantile(errors, 0.9)), 1.0),
                                          std::max(std::exp2(-quantile(errors, 0.1)), 1.0)}};
        const bool is_best = may_be_best && (!state_.best || now.loss < state_.best->loss);
        state_.epochs_since_best = is_best || !state_.best ? 0 : state_.epochs_since_best + 1;
        if (is_best) state_.best = now;
        // A run that ends between this file and the checkpoint comes here again, with the same weights.
        if (is_best && job_.folder != nullptr) job_.folder->save_best(job_.model.parameters(), now);
        log({{"validation_loss", now.loss}, {"validation_mape_pct", now.mape_pct}, {"is_best", is_best}});
        save();
        job_.reporter.note(fmt::format("epoch {:.3g}: validation loss {:.3g}, MAPE {:.1f}%{}", now.epoch,
                                       now.loss, now.mape_pct, is_best ? ", the best so far" : ""));
    }

    void save() {
        if (job_.folder != nullptr) job_.folder->save_checkpoint(saved_, state_);
        saved_step_ = state_.step;
        saved_at_ = Clock::now();
    }

    [[noreturn]] void stop() {
        save();
        // A rank that ended first would have the launcher kill the one that is writing.
        std::array<double, 1> nothing{};
        job_.ranks.sum(nothing);
        refuse(ErrorCode::training_failed, "interrupted at step {} of {}; to resume, run it again{}",
               state_.step, recipe_.steps, job_.options.overwrite ? " without --overwrite" : "");
    }

    void require_finite(double value, std::string_view what) const {
        if (std::isfinite(value)) return;
        refuse(ErrorCode::training_failed,
               "the {} is not finite at step {}, so training has diverged. The checkpoint of step {} stays; "
               "resume with a lower --learning-rate",
               what, state_.step, saved_step_);
    }

    const Training& job_;
    const Recipe& recipe_;
    AdamW optimiser_;
    NamedTensors saved_;
    RunState state_;
    std::vector<Batch> batches_;  ///< of this epoch
    Errors since_log_;
    Errors logged_;
    std::uint64_t saved_step_ = 0;
    Clock::time_point saved_at_ = Clock::now();
    double rows_stepped_ = 0;
    std::chrono::duration<double> time_stepping_{0};
};

}  // namespace

TrainingResult train(const Training& job, const Json& identity, std::optional<Checkpoint> checkpoint) {
    Trainer trainer(job);
    if (checkpoint) {
        trainer.resume(*checkpoint);
        checkpoint.reset();
    } else {
        trainer.start(identity);
    }
    return trainer.run();
}

}  // namespace perfcast::learn
