// Estimates a loop that is too long to run, in time that does not grow with its length.
#pragma once

#include "emulate/run/loop_counts.hpp"

namespace perfcast::emulate {

/// Runs the first iterations, reads from them how the counters step and how many iterations each lane has
/// left, accounts for those from samples, and then runs each lane's last two.
class LoopEstimator {
public:
    /// `done` iterations have run already. `is_suspect` says that they were found to differ.
    LoopEstimator(Interpreter& interpreter, Index loop, std::uint64_t done, bool is_suspect);

    void run(LaneMask lanes);

private:
    enum class Stage : std::uint8_t {
        warming_up,
        measuring,  ///< the last iteration's values are kept, to compare with the next
        finishing,  ///< it is short enough to run to its end
        searching,  ///< it is counted and long, but lanes may yet leave by other exits
        uncounted,
    };

    /// Returns false where the lanes have been sent out of the loop.
    bool between_iterations(const LaneMask& lanes);
    bool plan(const LaneMask& lanes, const std::vector<Trips>& trips);
    [[nodiscard]] bool is_ready_to_measure() const;
    [[nodiscard]] std::uint64_t patience() const {
        return budget_.patience(*note_, stage_ == Stage::uncounted);
    }
    void skip(const LaneMask& lanes, std::vector<Trips> trips, std::uint64_t longest);

    [[nodiscard]] bool samples() const;
    bool end_as_others_did(const LaneMask& lanes, std::uint64_t counted_trips);
    void give_up(const LaneMask& lanes);

    Interpreter* interpreter_;
    LoopState* state_;
    Index index_;
    std::uint64_t done_;
    bool is_suspect_;
    const Loop* loop_;
    LoopNote* note_;
    LoopBudget budget_;
    LoopMotion motion_;
    LoopCounts counts_;
    Stage stage_ = Stage::warming_up;
    bool has_searched_ = false;
    std::uint64_t iterations_ = 0;
    std::uint64_t skips_ = 0;
    std::optional<std::uint64_t> skipped_at_;
    std::uint64_t last_departure_ = 0;  ///< the iteration in which a lane last left
};

}  // namespace perfcast::emulate
