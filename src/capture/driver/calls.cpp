#include "capture/driver/calls.hpp"

#include <condition_variable>
#include <mutex>
#include <utility>

#include <pthread.h>

namespace perfcast::driver {
namespace {

struct Turns {
    std::mutex lock;
    std::condition_variable_any changed;
    std::vector<std::function<void()>> callbacks;
};

/// It is never destroyed, since the program may call until its very end.
Turns& turns() {
    static Turns* const shared = [] {
        // A child must not inherit the lock from a thread that it lacks.
        const auto unlock = [] { turns().lock.unlock(); };
        pthread_atfork([] { turns().lock.lock(); }, unlock, unlock);
        return new Turns;
    }();
    return *shared;
}

/// Frees the lock meanwhile.
void run_callbacks() {
    const std::vector<std::function<void()>> due = std::exchange(turns().callbacks, {});
    turns().lock.unlock();
    turns().changed.notify_all();
    for (const std::function<void()>& callback : due) callback();
}

}  // namespace

void call_back(std::function<void()> function) {
    turns().callbacks.push_back(std::move(function));
}

cl_int guarded(const std::function<void()>& body) noexcept {
    cl_int code = CL_SUCCESS;
    turns().lock.lock();
    try {
        body();
    } catch (const Failure& failure) {
        code = failure.code;
    } catch (const std::exception&) {
        code = CL_OUT_OF_HOST_MEMORY;
    }
    run_callbacks();
    return code;
}

void wait_until(const std::function<bool()>& is_over) {
    while (!is_over()) {
        if (turns().callbacks.empty()) {
            turns().changed.wait(turns().lock);
        } else {
            run_callbacks();
            turns().lock.lock();
        }
    }
}

const cl_icd_dispatch* dispatch_table() {
    static const cl_icd_dispatch table = [] {
        cl_icd_dispatch all{};
        for (const auto add : {add_platform_calls, add_queue_calls, add_buffer_calls, add_image_calls,
                               add_shared_memory_calls, add_program_calls, add_kernel_calls})
            add(all);
        return all;
    }();
    return &table;
}

}  // namespace perfcast::driver
