// Preparing kernels for a data set: normalising them, finding near-duplicates, and recording their accesses.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "perfcast/source.hpp"

namespace perfcast {

/// As LLMPerf's corpus has it: without comments or the `__` of qualifiers, and formatted.
std::string normalise(std::string_view code);

/// A family's name for each text. Texts are of one family where a chain of them have Levenshtein ratios from
/// 0.95, comments and layout aside. The time is close to linear, and the order does not matter.
std::vector<std::string> find_families(std::span<const std::string> texts);

/// OpenCL C in which the kernel called `name`, or else every kernel, records the lowest and highest element
/// that it accesses in each buffer, and never accesses memory out of bounds. Its first comment says how to
/// call it. Clang runs in this process.
std::string instrument(const Source& source, std::string_view name = "");

/// The same in a child process, so that a crash or a hang inside Clang is an `Error`. It forks: call it while
/// the program has one thread.
std::string instrument_isolated(const Source& source, std::string_view name = "");

}  // namespace perfcast
