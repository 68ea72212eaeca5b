#include "capture/supervise.hpp"

#include <csignal>
#include <cstring>
#include <fstream>
#include <ostream>
#include <utility>

#include <sys/wait.h>
#include <unistd.h>

#include "support/installation.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace perfcast::capturing {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr Seconds compile_limit{900};
constexpr int tick_ms = 10;
constexpr Seconds least_patience{0.2};
/// For a loop that no launch hangs on, where only the first launches are wanted.
constexpr Seconds idle_patience{1};
constexpr double loop_share = 1.0 / 3;
/// Leaving a loop that launches may hang on fails the run, so it only spares some time to find the other
/// kernels.
constexpr double needed_loop_share = 0.85;
constexpr std::size_t most_shown_lines = 200;
constexpr std::size_t most_shown_bytes = 32 << 10U;
constexpr std::size_t kept_bytes = 300;

/// What the program prints: its start for the user, and its end for an error message.
class Output {
public:
    explicit Output(std::ostream* stream) : stream_(stream) {}

    void take(std::string_view text) {
        tail_ += text;
        if (tail_.size() > kept_bytes) tail_.erase(0, tail_.size() - kept_bytes);
        if (stream_ == nullptr) return;
        std::size_t length = 0;
        while (length < text.size() && lines_ < most_shown_lines && bytes_ + length < most_shown_bytes)
            lines_ += text[length++] == '\n' ? 1 : 0;
        bytes_ += length;
        *stream_ << printable_message(text.substr(0, length)) << std::flush;
        if (length == text.size()) return;
        *stream_ << "\n[the rest of the program's output is left out]\n";
        stream_ = nullptr;
    }

    void finish() {
        if (stream_ != nullptr && !tail_.empty() && !tail_.ends_with('\n')) *stream_ << '\n';
    }

    [[nodiscard]] std::string last_words() const {
        const auto lines = split(trim(tail_), "\n");
        return lines.back().empty() ? ""
                                    : fmt::format("; it last printed \"{}\"", excerpt(lines.back(), 200));
    }

private:
    std::ostream* stream_;
    std::string tail_;
    std::size_t lines_ = 0;
    std::size_t bytes_ = 0;
};

/// `process` and all that it has started, however indirectly.
std::vector<pid_t> family_of(pid_t process) {
    std::vector<pid_t> family{process};
    for (std::size_t i = 0; i < family.size(); ++i) {
        std::error_code gone;
        std::filesystem::directory_iterator thread(fmt::format("/proc/{}/task", family[i]), gone);
        for (; !gone && thread != std::filesystem::directory_iterator(); thread.increment(gone)) {
            std::ifstream children(thread->path() / "children");
            for (pid_t child = 0; children >> child;) family.push_back(child);
        }
    }
    return family;
}

std::uint64_t resident_bytes(pid_t process) {
    std::uint64_t pages = 0;
    for (const pid_t member : family_of(process)) {
        std::uint64_t mapped = 0;
        std::uint64_t resident = 0;
        std::ifstream(fmt::format("/proc/{}/statm", member)) >> mapped >> resident;
        pages += resident;
    }
    return pages * static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
}

std::uint64_t default_memory_limit() {
    auto bytes = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
    if (std::uint64_t allowed = 0; std::ifstream("/sys/fs/cgroup/memory.max") >> allowed)
        bytes = std::min(bytes, allowed);
    return bytes / 4 * 3;
}

class Supervisor {
public:
    Supervisor(Board& board, const CaptureOptions& options, const std::function<void()>& give_times)
        : board_(&board),
          options_(&options),
          give_times_(&give_times),
          memory_limit_(options.memory_bytes > 0 ? options.memory_bytes : default_memory_limit()),
          output_(options.output) {}

    std::optional<Error> watch(WatchedChild& child) {
        std::optional<Error> excess;
        const auto enforce_limits = [&] {
            if (!excess) excess = answer_program();
            if (!excess) excess = check_limits(child.process());
            if (!excess) return;
            for (const pid_t member : family_of(child.process())) kill(member, SIGKILL);
        };
        const int status = child.wait([&](std::string_view text) { output_.take(text); }, enforce_limits);
        output_.finish();
        board_->gave_up = WIFEXITED(status) || WTERMSIG(status) == SIGABRT;
        return excess ? excess : describe(status);
    }

private:
    /// The program's clock stands still meanwhile.
    std::optional<Error> answer_program() try {
        if (board_->wanted_times <= board_->known_times) return std::nullopt;
        const Clock::time_point asked = Clock::now();
        (*give_times_)();
        started_ += Clock::now() - asked;
        checked_ += Clock::now() - asked;
        return std::nullopt;
    } catch (const Error& error) {
        return error;
    }

    std::optional<Error> check_limits(pid_t process) {
        if (Clock::now() - checked_ < std::chrono::milliseconds(tick_ms)) return std::nullopt;
        const Clock::time_point before = std::exchange(checked_, Clock::now());
        if (resident_bytes(process) > memory_limit_) {
            return Error(
                ErrorCode::limit_exceeded,
                fmt::format("the program was stopped at {} of memory; raise --run-memory, or give it a "
                            "smaller problem",
                            format_bytes(static_cast<double>(memory_limit_))));
        }
        if (!board_->is_running) {
            started_ += checked_ - before;
            if (checked_ - last_running_ < compile_limit) return std::nullopt;
            return Error(ErrorCode::limit_exceeded,
                         fmt::format("the program was still compiling after {} s", compile_limit.count()));
        }
        last_running_ = checked_;
        const Seconds elapsed = checked_ - started_ - std::chrono::microseconds(board_->waited_us);
        const auto milliseconds = [](Seconds time) {
            return static_cast<std::uint64_t>(std::max(time.count(), 0.0) * 1000);
        };
        board_->now = milliseconds(elapsed);
        if (options_->timeout.count() == 0) return std::nullopt;
        // Before when a loop began that has taken over `share` of the time that was left then.
        const auto start_for = [&](double share) {
            return milliseconds(
                elapsed - std::max((options_->timeout - elapsed) * share / (1 - share), least_patience));
        };
        board_->overdue = std::max(start_for(loop_share),
                                   options_->first_launches ? milliseconds(elapsed - idle_patience) : 0);
        board_->long_overdue = start_for(options_->first_launches ? loop_share : needed_loop_share);
        if (elapsed < options_->timeout) return std::nullopt;
        return Error(
            ErrorCode::limit_exceeded,
            fmt::format("the program was stopped after {} s; raise --run-timeout, or give it a smaller "
                        "problem{}",
                        options_->timeout.count(), output_.last_words()));
    }

    [[nodiscard]] std::optional<Error> describe(int status) const {
        if (WIFEXITED(status) && WEXITSTATUS(status) == 0) return std::nullopt;
        if (WIFSIGNALED(status) && WTERMSIG(status) == SIGINT)
            return Error(ErrorCode::limit_exceeded, "the program was interrupted");
        // NOLINTNEXTLINE(concurrency-mt-unsafe): a capture forks, so there is one thread.
        const char* signal = strsignal(WTERMSIG(status));
        const std::string ending = WIFSIGNALED(status)
                                       ? fmt::format("crashed ({})", signal)
                                       : fmt::format("ended with exit code {}", WEXITSTATUS(status));
        if (!board_->is_running)
            return Error(ErrorCode::internal_error,
                         fmt::format("the compiler {}{}", ending, output_.last_words()));
        return Error(ErrorCode::program_failed,
                     fmt::format("the program {}{}", ending, output_.last_words()));
    }

    Board* board_;
    const CaptureOptions* options_;
    const std::function<void()>* give_times_;
    std::uint64_t memory_limit_;
    Output output_;
    Clock::time_point started_ = Clock::now();  ///< later by all the time that does not count
    Clock::time_point checked_ = started_;
    Clock::time_point last_running_ = started_;
};

}  // namespace

std::filesystem::path runner_of(const CaptureOptions& options) {
    return options.runner.empty() ? companion_program(runner_name) : options.runner;
}

std::optional<Error> supervise(const std::filesystem::path& folder, Board& board,
                               const CaptureOptions& options, bool is_source,
                               const std::function<void()>& give_times) {
    const std::filesystem::path runner = runner_of(options);
    if (access(runner.c_str(), X_OK) != 0)
        refuse(ErrorCode::file_error, "cannot start '{}', which runs programs; build or install it",
               runner.string());
    WatchedChild child([&] {
        // Programs written for large machines keep large arrays on the stack.
        if (is_source) raise_limit(RLIMIT_STACK, 1ULL << 30U);
        become_program({runner, folder});
    });
    // Ctrl-C stops the program alone, so that what it has launched is still reported.
    const auto on_interrupt = std::signal(SIGINT, SIG_IGN);
    std::optional<Error> failure = Supervisor(board, options, give_times).watch(child);
    std::signal(SIGINT, on_interrupt);
    return failure;
}

}  // namespace perfcast::capturing
