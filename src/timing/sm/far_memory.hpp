// One SM's share of L2 and DRAM, as queues whose latency grows with their load.
#pragma once

#include <numbers>

#include "timing/sm/walker.hpp"

namespace perfcast::timing {

class FarMemory {
public:
    FarMemory(const Steps& steps, const Parameters& fitted, double sharers)
        : steps_(&steps), fitted_(&fitted), sharers_(sharers) {}

    /// When the SM has room for another miss or store.
    [[nodiscard]] double has_room() const { return drained() - fitted_->backlog_cycles; }
    [[nodiscard]] double drained() const { return std::max({l2_.free, dram_.free, hot_spot_.free}); }
    [[nodiscard]] double deferred() const {
        return std::max({l2_.deferred, dram_.deferred, hot_spot_.deferred});
    }

    /// In the queue that it loads most.
    [[nodiscard]] double cycles_of(const Transfer& transfer) const {
        return std::max(transfer.link, sharers_ * std::max({transfer.l2, transfer.dram, transfer.hot_spot}));
    }

    /// Each takes its site's mean of the rates: `share` of that now, and the rest is deferred. `turn` and
    /// `phase` decide whether this one waits, so that the loads of one iteration miss together. Returns when
    /// its data is at L1.
    double send(const Transfer& transfer, double now, double share, double turn, double phase) {
        l2_.serve(now, std::max(transfer.link, sharers_ * transfer.l2), share);
        if (transfer.dram > 0) dram_.serve(now, sharers_ * transfer.dram, share);
        if (transfer.hot_spot > 0) hot_spot_.serve(now, std::max(sharers_, 1.0) * transfer.hot_spot, share);

        const double number = (turn * transfer.copies) + transfer.copy;
        if (happens(transfer.l2_chance, number, phase) == 0) return now;
        const double luck = next_luck();
        const double l2_wait = steps_->l2_wait * (1 + (fitted_->loaded_l2_latency * l2_.load * luck));
        const double back = l2_wait + transfer.sector_wait;
        const double from_l2 = std::max(l2_.free, transfer.hot_spot > 0 ? hot_spot_.free : 0) + back;
        const double miss = whole_part((number * transfer.l2_chance) + phase);
        if (happens(transfer.dram_chance, miss, phase) == 0) return from_l2;
        return std::max(from_l2, dram_.free + back) +
               (steps_->dram_wait * (1 + (fitted_->loaded_dram_latency * dram_.load * luck)));
    }

private:
    struct Server {
        double free = 0;
        double load = 0;  ///< the share of recent time in which it was busy

        double deferred = 0;

        void serve(double now, double all_cycles, double share) {
            constexpr double memory_cycles = 1000;
            const double cycles = share * all_cycles;
            deferred += all_cycles - cycles;
            load *= memory_cycles / (memory_cycles + std::max(now - free, 0.0));
            load += (1 - load) * cycles / (memory_cycles + cycles);
            free = std::max(free, now) + cycles;
        }
    };

    /// Evenly over a skewed spread with a mean of 1, since other SMs' traffic comes in bursts.
    double next_luck() {
        draw_ += std::numbers::phi - 1;
        draw_ -= whole_part(draw_);
        return 3 * draw_ * draw_;
    }

    const Steps* steps_;
    const Parameters* fitted_;
    double sharers_;
    Server l2_;
    Server dram_;
    Server hot_spot_;
    double draw_ = 0;
};

}  // namespace perfcast::timing
