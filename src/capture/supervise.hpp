// Starts the process that runs a program, and holds it to its limits.
#pragma once

#include "capture/protocol.hpp"
#include "perfcast/capture.hpp"

namespace perfcast::capturing {

std::filesystem::path runner_of(const CaptureOptions& options);

/// Returns when the process has ended, with the reason unless that was a success.
/// `give_times` is called while the program waits for predictions.
std::optional<Error> supervise(const std::filesystem::path& folder, Board& board,
                               const CaptureOptions& options, bool is_source,
                               const std::function<void()>& give_times);

}  // namespace perfcast::capturing
