// Child processes that answer requests, so that a crash or a hang costs one answer.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <sys/types.h>

namespace perfcast {

class WorkerPool {
public:
    /// Runs in a child, and keeps its state there from one request to the next.
    using Handler = std::function<std::string(const std::string& request)>;

    struct Limits {
        std::chrono::duration<double> time{0};  ///< for one request; zero for none
        std::uint64_t memory_bytes = 0;         ///< zero for none
    };

    struct Reply {
        enum class Status : std::uint8_t { answered, timed_out, out_of_memory, crashed };

        std::size_t worker = 0;
        Status status = Status::answered;
        std::string text;  ///< the answer, or how the child ended
    };

    /// Children start when they are first needed, and again after one has ended.
    WorkerPool(std::size_t size, Handler handler, Limits limits);
    ~WorkerPool();
    WorkerPool(const WorkerPool&) = delete;
    WorkerPool(WorkerPool&&) = delete;
    WorkerPool& operator=(const WorkerPool&) = delete;
    WorkerPool& operator=(WorkerPool&&) = delete;

    [[nodiscard]] std::size_t size() const { return workers_.size(); }
    [[nodiscard]] bool is_busy(std::size_t worker) const { return workers_[worker].busy; }

    /// Gives an idle worker a request.
    void send(std::size_t worker, const std::string& request);

    /// Waits for the next reply. Returns nothing where no worker is busy.
    std::optional<Reply> receive();

    /// Ends a child in the way that its parent reports as `out_of_memory`.
    [[noreturn]] static void exit_out_of_memory();

    /// The cores that this process may run on.
    static unsigned available_cores();

private:
    using Clock = std::chrono::steady_clock;

    struct Worker {
        pid_t process = -1;
        int socket = -1;
        bool busy = false;
        Clock::time_point asked;
    };

    void start(Worker& worker);
    [[noreturn]] void serve(int socket) const;
    Reply collect(std::size_t index);
    static int stop(Worker& worker);

    std::vector<Worker> workers_;
    Handler handler_;
    Limits limits_;
};

}  // namespace perfcast
