#include "batch/isolation.hpp"

#include <deque>

#include "support/isolate.hpp"

namespace perfcast {
namespace {

/// How far past the oldest unanswered job the stream is read, to keep workers busy and find shared kernels.
constexpr std::size_t read_ahead = 4096;

class Dispatcher {
public:
    Dispatcher(const JobStream& jobs, const WorkerOptions& options)
        : jobs_(&jobs),
          options_(&options),
          answerer_(options),
          pool_(options.jobs > 0 ? options.jobs : WorkerPool::available_cores(),
                [this](const std::string& request) { return serve(request); },
                {.time = options.timeout, .memory_bytes = compiler_limits.memory_bytes}),
          current_(pool_.size()),
          affinities_(pool_.size()) {}

    void run() {
        has_ended_ = false;
        while (read_more() || !slots_.empty()) {
            for (std::size_t worker = 0; worker < pool_.size(); ++worker) {
                if (!pool_.is_busy(worker)) assign(worker);
            }
            if (const auto reply = pool_.receive()) {
                Slot& slot = *current_[reply->worker];
                slot.answer = Answer::unpack(*reply, slot.job.name, *options_);
            }
            for (; !slots_.empty() && slots_.front().answer; slots_.pop_front())
                deliver(*slots_.front().answer);
        }
    }

private:
    struct Slot {
        Job job;
        bool is_sent = false;
        std::optional<Answer> answer;
    };

    /// The model is asked here, in order, so that a kernel's launches reach it one after another.
    void deliver(Answer& answer) {
        answerer_.revise(answer);
        jobs_->deliver(answer);
    }

    std::string serve(const std::string& request) {
        return answerer_.answer([&](Launch& launch) { jobs_->read(request, launch); }).packed();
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
    Answerer answerer_;  ///< each worker uses its own copy
    WorkerPool pool_;
    std::deque<Slot> slots_;
    std::vector<Slot*> current_;
    std::vector<std::optional<std::size_t>> affinities_;
    bool has_ended_ = false;
};

}  // namespace

std::function<void()> isolated_runner(const JobStream& jobs, const WorkerOptions& options) {
    return [dispatcher = std::make_shared<Dispatcher>(jobs, options)] { dispatcher->run(); };
}

void run_isolated(const JobStream& jobs, const WorkerOptions& options) {
    Dispatcher(jobs, options).run();
}

std::vector<Outcome> predict_isolated(const std::vector<Launch>& launches, const WorkerOptions& options) {
    // Workers are forked after this point, so an index is all that they need.
    std::vector<Outcome> outcomes;
    std::size_t sent = 0;
    const auto next = [&]() -> std::optional<Job> {
        if (sent == launches.size()) return std::nullopt;
        const Launch& launch = launches[sent];
        std::string macros = launch.sources.empty() ? "" : launch.sources.back().string();
        for (const auto& [name, body] : launch.defines) macros += body + ' ';
        return Job{.request = std::to_string(sent++),
                   .name = launch.sources.empty() ? "<code>" : launch.sources.back().string(),
                   .affinity = std::hash<std::string>{}(macros)};
    };
    const auto deliver = [&](const Answer& answer) { outcomes.push_back(answer.outcome()); };
    run_isolated(
        {.next = next,
         .read = [&](const std::string& index, Launch& launch) { launch = launches[std::stoul(index)]; },
         .deliver = deliver},
        options);
    return outcomes;
}

}  // namespace perfcast
