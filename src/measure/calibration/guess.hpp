// A profile for a device that nobody has calibrated.
#pragma once

#include "perfcast/launch.hpp"

namespace perfcast::calibration {

inline constexpr const char* unnamed_device = "an unnamed device";

/// `described` is what a data set records of its device, which may be only a name.
Json guess_profile(const Json& described);

}  // namespace perfcast::calibration
