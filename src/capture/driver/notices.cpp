#include "capture/driver/notices.hpp"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

namespace perfcast::driver {
namespace {

struct Notices {
    std::mutex lock;
    std::condition_variable emptied;
    std::deque<std::function<void()>> due;  ///< the first stays while it runs
    std::thread::id courier;
};

/// It is never destroyed, since a notice may run while the program ends.
Notices& notices() {
    static auto* const shared = new Notices;
    return *shared;
}

void deliver_notices() {
    Notices& all = notices();
    std::unique_lock held(all.lock);
    all.courier = std::this_thread::get_id();
    for (; !all.due.empty(); all.due.pop_front()) {
        const std::function<void()> notice = std::move(all.due.front());
        held.unlock();
        notice();
        held.lock();
    }
    all.courier = {};
    all.emptied.notify_all();
}

}  // namespace

void notify_later(std::function<void()> notice) {
    const std::scoped_lock held(notices().lock);
    if (notices().due.empty()) std::thread(deliver_notices).detach();
    notices().due.push_back(std::move(notice));
}

void await_notices() {
    constexpr std::chrono::milliseconds patience(200);
    Notices& all = notices();
    std::unique_lock held(all.lock);
    if (all.courier != std::this_thread::get_id())
        all.emptied.wait_for(held, patience, [&] { return all.due.empty(); });
}

}  // namespace perfcast::driver
