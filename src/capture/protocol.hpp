// How a capture and the process that runs the program talk. All of it goes through files in one folder, so
// that nothing is lost when the program crashes or is killed.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <filesystem>
#include <numeric>

#include "perfcast/device.hpp"

namespace perfcast::capturing {

inline constexpr const char* runner_name = "perfcast-host";

/// {"files", "root", "arguments", "device", "first_launches", "follows_cache", "has_times", "step_budget",
/// "effort", "data_folder"}, and "driver" where the program is an executable
inline constexpr const char* request_file = "request.json";

/// A line for each of {"kernel": record}, {"launch": record}, {"warning": text}, {"omission": text},
/// {"left_loop": place} and {"error": {...}}. Launches are numbered in their order.
inline constexpr const char* journal_file = "journal.jsonl";

/// The OpenCL driver, in the folder of libraries beside that of the programs.
inline constexpr const char* driver_name = "libperfcast-opencl.so";

/// What running kernels may take. It is in the emulator's effort, so that every machine captures the same,
/// and that is about a core's nanoseconds.
struct Effort {
    std::uint64_t kernel = 8'000'000'000;
    std::uint64_t program = 20'000'000'000;
    std::uint64_t last_start_ms =
        UINT64_MAX;  ///< on the board's clock, for a machine that is slower than that
};

inline constexpr std::size_t most_groups = 1U << 15U;

/// The bytes that stay in a device's last cache from one launch to the next. Where L2 has partitions, half of
/// what one SM reads is kept twice.
inline double cache_capacity(const Device& device) {
    return std::max(std::midpoint(device.l2_bytes * device.l2_usable_fraction, device.l2_bytes),
                    device.llc_bytes);
}

struct GroupCount {
    std::uint64_t launches;
    std::uint64_t unlike;  ///< of those, the ones that differ from the record
    double time_us;        ///< of one, where the program has asked for it
};

/// Memory that both processes map.
struct Board {
    // The capture keeps the time, in milliseconds since the program started. A second thread would slow
    // down the program's malloc and rand.
    std::atomic<std::uint64_t> now;
    std::atomic<std::uint64_t> overdue;  ///< a loop that started before this has had its share of the time
    std::atomic<std::uint64_t> long_overdue;  ///< the same for a loop that launches may hang on

    std::atomic<std::uint64_t> waited_us;  ///< for its GPU, which does not count as its own time

    // The program waits until the capture has predicted its first so many groups.
    std::atomic<std::uint64_t> wanted_times;
    std::atomic<std::uint64_t> known_times;
    std::atomic<double> most_cached_bytes;

    std::atomic<std::uint64_t> launches;
    std::atomic<std::uint64_t> launches_before_wrong_read;  ///< when the host last read uncomputed results

    std::atomic<bool> is_running;  ///< and not being compiled
    std::atomic<bool> has_refused_launch;
    std::atomic<bool> asked_about_device;
    std::atomic<bool> has_wrong_data;  ///< the host has data that a real run would not have given it
    std::atomic<bool> gave_up;  ///< it ended by a failing exit code or an assertion, and not by a fault
    std::array<GroupCount, most_groups> groups;
};

/// Maps the folder's board, which starts as zeros.
class SharedBoard {
public:
    explicit SharedBoard(const std::filesystem::path& folder);
    ~SharedBoard();
    SharedBoard(const SharedBoard&) = delete;
    SharedBoard& operator=(const SharedBoard&) = delete;

    Board* operator->() const { return board_; }
    Board& operator*() const { return *board_; }

private:
    Board* board_ = nullptr;
};

}  // namespace perfcast::capturing
