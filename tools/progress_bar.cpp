#include "progress_bar.hpp"

#include <cmath>
#include <iostream>

#include <fmt/format.h>
#include <unistd.h>

namespace tools {
namespace {

constexpr std::size_t bar_width = 20;
constexpr std::chrono::milliseconds terminal_interval{100};
constexpr std::chrono::milliseconds log_interval{30'000};

std::string format_duration(double seconds) {
    const auto whole = std::llround(seconds);
    if (whole >= 3600) return fmt::format("{}h{:02}m", whole / 3600, whole / 60 % 60);
    return whole >= 60 ? fmt::format("{}m{:02}s", whole / 60, whole % 60) : fmt::format("{}s", whole);
}

}  // namespace

std::string_view clear_line() {
    return isatty(STDERR_FILENO) != 0 ? "\r\x1B[K" : "";
}

void ProgressBar::operator()(std::string_view phase, std::uint64_t done, std::uint64_t total,
                             std::string_view detail) {
    const Clock::time_point now = Clock::now();
    const bool is_terminal = isatty(STDERR_FILENO) != 0;
    if (is_finished_ && done == total && (phase == phase_ || total == 0)) return;
    if (is_finished_ || phase != phase_) {
        phase_ = phase;
        first_done_ = done;
        start_ = now;
    } else if (done < total && now - shown_ < (is_terminal ? terminal_interval : log_interval)) {
        return;
    }
    shown_ = now;
    is_finished_ = done == total;

    const double elapsed = std::chrono::duration<double>(now - start_).count();
    std::string line = fmt::format("{}/{}", done, total);
    if (is_finished_) {
        line += " in " + format_duration(elapsed);
    } else if (done > first_done_) {
        line += ", ETA " + format_duration(elapsed * static_cast<double>(total - done) /
                                           static_cast<double>(done - first_done_));
    }
    if (!detail.empty()) line += fmt::format(", {}", detail);
    if (!is_terminal) {
        std::cerr << fmt::format("{} {}\n", phase, line);
        return;
    }
    std::string bar;
    for (std::size_t i = 0; i < bar_width; ++i) bar += (i + 1) * total <= done * bar_width ? "█" : "·";
    std::cerr << fmt::format("\r{:<12}{} {}\x1B[K{}", phase, bar, line, is_finished_ ? "\n" : "");
}

}  // namespace tools
