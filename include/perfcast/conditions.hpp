// The circumstances of a run, which change its time but not its work.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace perfcast {

enum class Cache : std::uint8_t {
    warm,  ///< the same launch has just run
    cold,
};

enum class Timer : std::uint8_t {
    events,    ///< device events around one launch
    profiler,  ///< the kernel alone
    batch,     ///< the mean of back-to-back launches
};

struct Conditions {
    Cache cache = Cache::warm;
    Timer timer = Timer::events;
    std::optional<double> clock_mhz;  ///< the core clock, where it is locked
};

std::string_view to_string(Cache cache);
std::string_view to_string(Timer timer);
Cache parse_cache(std::string_view name);
Timer parse_timer(std::string_view name);

}  // namespace perfcast
