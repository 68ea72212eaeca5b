#include "serve/workers.hpp"

#include "perfcast/json.hpp"
#include "support/confinement.hpp"
#include "support/isolate.hpp"

namespace perfcast::serve {
namespace {

using namespace std::chrono_literals;

/// LLVM never gives some memory back.
constexpr std::size_t requests_per_worker = 200;
constexpr auto longest_wait = 60s;
constexpr const char* greeting = "ready";

WorkerOptions with_lines(WorkerOptions options) {
    options.extras.lines = true;
    return options;
}

}  // namespace

Workers::Workers(const ServerOptions& options) : options_(&options), answerer_(with_lines(options.workers)) {
    const unsigned count = options.workers.jobs > 0 ? options.workers.jobs : WorkerPool::available_cores();
    for (unsigned i = 0; i < count; ++i) {
        WorkerPool& keeper = keepers_.emplace_back(
            1, [this](const std::string& request) { return relay(request); }, WorkerPool::Limits{});
        keeper.send(0, greeting);
        keeper.receive();
        idle_.push_back(&keeper);
    }
}

std::string Workers::relay(const std::string& request) {
    if (request == greeting) return request;
    if (!worker_) {
        worker_.emplace(
            1, [this](const std::string& text) { return work(text); },
            WorkerPool::Limits{.time = options_->workers.timeout,
                               .memory_bytes = compiler_limits.memory_bytes});
    }
    worker_->send(0, request);
    const WorkerPool::Reply reply = worker_->receive().value();
    if (++relayed_ % requests_per_worker == 0) worker_->restart(0);
    return Answer::unpack(reply, "the request", options_->workers).packed();
}

std::string Workers::work(const std::string& request) {
    if (!is_confined()) confine_reads(options_->roots);
    answerer_.predictor().forget_changed_headers();
    const auto task = static_cast<Task>(request.front());
    const auto read = [&](Launch& launch) {
        read_record(Json::parse(request.substr(1)), options_->defaults,
                    options_->roots.empty() ? "" : options_->roots.front(), launch);
    };
    if (task != Task::list_kernels)
        return answerer_.answer(read, task == Task::predict_lines || options_->workers.extras.lines).packed();
    Json kernels = Json::array();
    const std::optional<Error> error = error_of([&] {
        Launch launch;
        read(launch);
        for (const DeclaredKernel& kernel : answerer_.predictor().kernels_in(launch)) {
            if (kernel.is_own) kernels.push_back({{"kernel", kernel.name}, {"line", kernel.location.line}});
        }
    });
    return (error ? Answer::of(*error) : Answer{to_line({{"kernels", kernels}})}).packed();
}

WorkerPool& Workers::take_keeper(const std::function<bool()>& is_abandoned) {
    std::unique_lock lock(mutex_);
    const auto place = queue_.emplace(queue_.end());
    const auto start = std::chrono::steady_clock::now();
    bool has_turn = true;
    while (has_turn && (idle_.empty() || place != queue_.begin())) {
        changed_.wait_for(lock, 1s);
        has_turn = !is_abandoned() && std::chrono::steady_clock::now() - start < longest_wait;
    }
    queue_.erase(place);
    changed_.notify_all();
    if (!has_turn) throw Busy{};
    // The last to finish is the likeliest to have the kernel already.
    WorkerPool& keeper = *idle_.back();
    idle_.pop_back();
    return keeper;
}

Answer Workers::ask(Task task, const Json& record, const std::function<bool()>& is_abandoned) {
    const auto give_back = [this](WorkerPool* keeper) {
        const std::scoped_lock lock(mutex_);
        idle_.push_back(keeper);
        changed_.notify_all();
    };
    const std::string request = static_cast<char>(task) + to_line(record);
    std::unique_ptr<WorkerPool, decltype(give_back)> keeper(&take_keeper(is_abandoned), give_back);
    keeper->send(0, request);
    Answer answer = Answer::unpack(keeper->receive().value(), "the request", options_->workers);
    if (task != Task::list_kernels) {
        const std::scoped_lock lock(model_mutex_);
        answerer_.revise(answer);
    }
    return answer;
}

}  // namespace perfcast::serve
