#include "predict/isolation.hpp"

#include <deque>
#include <utility>

#include <llvm/Support/ErrorHandling.h>

#include "core/isolate.hpp"
#include "core/text.hpp"
#include "core/worker_pool.hpp"
#include "perfcast/json.hpp"
#include "predict/model_client.hpp"
#include "predict/predictor.hpp"

namespace perfcast {
namespace {

/// How far past the oldest unanswered job the stream is read, to keep workers busy and find shared kernels.
constexpr std::size_t read_ahead = 4096;
constexpr std::string_view error_prefix = R"({"error":)";

std::string answer(Predictor& predictor, const ModelClient* model, const JobStream& jobs,
                   const std::string& request) {
    Launch launch;
    Json result;
    try {
        jobs.read(request, launch);
        const auto warnings = model != nullptr ? model->adapt(launch) : std::vector<std::string>();
        Prediction prediction = predictor.predict(launch);
        prediction.warnings.insert(prediction.warnings.end(), warnings.begin(), warnings.end());
        result = to_json(prediction);
    } catch (const Error& error) {
        result = to_json(error);
    } catch (const std::bad_alloc&) {
        WorkerPool::exit_out_of_memory();
    } catch (const std::exception& error) {
        result = to_json(Error(ErrorCode::internal_error,
                               fmt::format("perfcast failed: {}; please report this", error.what())));
    }
    // A stale "error" must not make a prediction look like a refusal.
    for (const auto& [field, value] : launch.extra.items()) {
        if (field != "error") result.emplace(field, Json(value));
    }
    return to_line(result);
}

Error describe_loss(const WorkerPool::Reply& reply, const std::string& name, const WorkerOptions& options) {
    using Status = WorkerPool::Reply::Status;
    if (reply.status == Status::timed_out) {
        return {ErrorCode::limit_exceeded,
                fmt::format(
                    "{}: no answer after {} s; raise --timeout, or look for a huge unrolled loop or macro",
                    name, options.timeout.count())};
    }
    if (reply.status == Status::out_of_memory) {
        return {ErrorCode::limit_exceeded,
                fmt::format("{}: out of memory; look for a huge unrolled loop, array or macro", name)};
    }
    return {ErrorCode::internal_error, fmt::format("{}: the compiler or the emulator crashed ({}); very deep "
                                                   "nesting can cause that, else please report it",
                                                   name, reply.text)};
}

class Dispatcher {
public:
    Dispatcher(const JobStream& jobs, const WorkerOptions& options)
        : jobs_(&jobs),
          options_(&options),
          model_(options.model.empty() ? nullptr : std::make_unique<ModelClient>(options)),
          predictor_(options.emulation, model_ ? model_->inputs() : options.inputs),
          pool_(options.jobs > 0 ? options.jobs : WorkerPool::available_cores(),
                [this](const std::string& request) { return serve(request); },
                {.time = options.timeout, .memory_bytes = compiler_limits.memory_bytes}),
          current_(pool_.size()),
          affinities_(pool_.size()) {}

    void run() {
        while (read_more() || !slots_.empty()) {
            for (std::size_t worker = 0; worker < pool_.size(); ++worker) {
                if (!pool_.is_busy(worker)) assign(worker);
            }
            if (const auto reply = pool_.receive()) {
                Slot& slot = *current_[reply->worker];
                slot.answer = reply->status == WorkerPool::Reply::Status::answered
                                  ? reply->text
                                  : to_line(to_json(describe_loss(*reply, slot.job.name, *options_)));
            }
            for (; !slots_.empty() && !slots_.front().answer.empty(); slots_.pop_front())
                deliver(slots_.front().answer);
        }
    }

private:
    struct Slot {
        Job job;
        bool is_sent = false;
        std::string answer;
    };

    /// The model is asked here, in order, so that a kernel's launches reach it one after another.
    void deliver(std::string& line) {
        if (model_ && !line.starts_with(error_prefix)) {
            Json prediction = Json::parse(line);
            model_->answer(prediction);
            line = to_line(prediction);
        }
        jobs_->deliver(line, line.starts_with(error_prefix));
    }

    std::string serve(const std::string& request) {
        if (!std::exchange(has_served_, true)) {
            llvm::install_bad_alloc_error_handler([](void* /*unused*/, const char* /*reason*/,
                                                     bool /*report*/) { WorkerPool::exit_out_of_memory(); });
        }
        return answer(predictor_, model_.get(), *jobs_, request);
    }

    /// Waits for input only where there is nothing else to do, so that a caller can send a line and await its
    /// answer.
    bool read_more() {
        while (!has_ended_ && slots_.size() < read_ahead && (slots_.empty() || jobs_->is_ready())) {
            std::optional<Job> job = jobs_->next();
            has_ended_ = !job;
            if (job) slots_.push_back({.job = std::move(*job)});
        }
        return !has_ended_;
    }

    /// Prefers the kernel that the worker has just compiled, and then one that no other worker is on.
    void assign(std::size_t worker) {
        Slot* best = nullptr;
        int best_rank = 0;
        for (Slot& slot : slots_) {
            if (slot.is_sent) continue;
            int rank = std::ranges::find(affinities_, slot.job.affinity) == affinities_.end() ? 2 : 1;
            if (slot.job.affinity == affinities_[worker]) rank = 3;
            if (rank <= best_rank) continue;
            best = &slot;
            best_rank = rank;
        }
        if (best == nullptr) return;
        best->is_sent = true;
        current_[worker] = best;
        affinities_[worker] = best->job.affinity;
        pool_.send(worker, best->job.request);
    }

    const JobStream* jobs_;
    const WorkerOptions* options_;
    std::unique_ptr<ModelClient> model_;
    Predictor predictor_;  ///< each worker uses its own copy
    WorkerPool pool_;
    std::deque<Slot> slots_;
    std::vector<Slot*> current_;
    std::vector<std::optional<std::size_t>> affinities_;
    bool has_ended_ = false;
    bool has_served_ = false;
};

}  // namespace

void run_isolated(const JobStream& jobs, const WorkerOptions& options) {
    Dispatcher(jobs, options).run();
}

Outcome parse_outcome(const std::string& line, bool is_error) {
    const Json json = Json::parse(line);
    if (is_error) return parse_error(json);
    return parse_prediction(json);
}

std::vector<Outcome> predict_isolated(const std::vector<Launch>& launches, const WorkerOptions& options) {
    // Workers are forked after this point, so an index is all that they need.
    std::vector<Outcome> outcomes;
    std::size_t sent = 0;
    const auto next = [&]() -> std::optional<Job> {
        if (sent == launches.size()) return std::nullopt;
        const Launch& launch = launches[sent];
        return Job{.request = std::to_string(sent++),
                   .name = launch.sources.empty() ? "<code>" : launch.sources.back().string()};
    };
    const auto deliver = [&](const std::string& line, bool is_error) {
        outcomes.push_back(parse_outcome(line, is_error));
    };
    run_isolated(
        {.next = next,
         .read = [&](const std::string& index, Launch& launch) { launch = launches[std::stoul(index)]; },
         .deliver = deliver},
        options);
    return outcomes;
}

}  // namespace perfcast
