// Progress on stderr: a bar on a terminal, and a line now and then in a log.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace tools {

/// What to write before a message, so that it does not run on from a bar.
std::string_view clear_line();

class ProgressBar {
public:
    void operator()(std::string_view phase, std::uint64_t done, std::uint64_t total,
                    std::string_view detail = "");

private:
    using Clock = std::chrono::steady_clock;

    std::string phase_;
    bool is_finished_ = true;
    std::uint64_t first_done_ = 0;  ///< what an earlier run did, which says nothing of the speed
    Clock::time_point start_;
    Clock::time_point shown_;
};

}  // namespace tools
