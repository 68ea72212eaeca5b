#include "capture/host/timeline.hpp"

#include <thread>
#include <utility>

namespace perfcast::host {
namespace {

double microseconds_for(std::uint64_t bytes, double gb_per_s) {
    return static_cast<double>(bytes) / gb_per_s / 1000;
}

}  // namespace

void Timeline::add_memory_traffic(std::uint64_t bytes) {
    open_.transfers_us += microseconds_for(bytes, device_->dram_gb_per_s * device_->dram_efficiency);
}

void Timeline::add_link_traffic(std::uint64_t bytes) {
    if (device_->host_gb_per_s == 0) {
        add_memory_traffic(2 * bytes);
    } else {
        open_.transfers_us += microseconds_for(bytes, device_->host_gb_per_s);
    }
}

std::size_t Timeline::mark() {
    if (!has_times_) return 0;
    untimed_.push_back(std::exchange(open_, {}));
    return times_.size() + untimed_.size() - 1;
}

double Timeline::time_of(std::size_t record) {
    if (record >= board_->known_times) board_->wanted_times = record + 1;
    while (record >= board_->known_times) std::this_thread::sleep_for(std::chrono::microseconds(500));
    return board_->groups[record].time_us;
}

double Timeline::time_at(std::size_t mark) {
    if (mark < times_.size()) return times_[mark];
    for (const Stretch& stretch : std::exchange(untimed_, {})) {
        double time = stretch.transfers_us;
        for (const auto& [record, count] : stretch.launches)
            time += static_cast<double>(count) * time_of(record);
        times_.push_back(time + (times_.empty() ? 0 : times_.back()));
    }
    return times_[mark];
}

double Timeline::microseconds_between(std::size_t first, std::size_t last) {
    if (first == last) return 0;
    board_->asked_about_device = true;
    return time_at(last) - time_at(first);
}

}  // namespace perfcast::host
