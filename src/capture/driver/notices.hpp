// Calls the program's listeners to events. They run on a thread of the driver's, as a real one's do, since
// the thread that registers one may hold a lock that it needs.
#pragma once

#include <functional>

namespace perfcast::driver {

/// Notices run one at a time, in order.
void notify_later(std::function<void()> notice);

/// Lets those that are due run, unless they seem to wait for the caller.
void await_notices();

}  // namespace perfcast::driver
