// Completes a launch: whatever the user left out is chosen so that the kernel does its real work.
#pragma once

#include <cmath>

#include "emulate/analyse/usage.hpp"
#include "perfcast/emulator.hpp"
#include "perfcast/launch.hpp"

namespace perfcast {

struct CompletedLaunch {
    Invocation invocation;
    std::vector<std::string> assumptions;
    std::map<std::string, std::string> assumed_values;
    Diagnostics warnings;
};

/// Refuses arguments that do not fit the kernel, and sizes that do not fit it or the device.
CompletedLaunch complete(const Launch& launch, const Emulator& emulator, const Device& device);

using KnownScalars = std::map<emulate::ScalarId, double>;

/// Keeps what is chosen smaller than usual.
struct Restraint {
    double scale = 1;              ///< of sizes and loops
    double most_items = HUGE_VAL;  ///< in a group
};

/// Sets `completed.invocation.range`. The arguments that the user gave must be there already.
void choose_range(const Launch& launch, const Emulator& emulator, const Device& device,
                  const KnownScalars& known, const std::set<emulate::Index>& settings,
                  const Restraint& restraint, CompletedLaunch& completed);

}  // namespace perfcast
