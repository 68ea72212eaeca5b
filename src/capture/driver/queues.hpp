// Command queues and events. A command is done when it is enqueued, unless it waits for one of the program's
// events.
#pragma once

#include "capture/driver/calls.hpp"

namespace perfcast::driver {

struct Command {
    cl_command_type type = CL_COMMAND_MARKER;
    std::function<void()> work;  ///< it holds what it needs
    bool is_blocking = false;
};

void enqueue(cl_command_queue handle, Command command, cl_uint count, const cl_event* awaited,
             cl_event* event);

template <typename... Arguments, Command (*function)(Arguments...)>
struct Entry<function> {
    static cl_int CL_API_CALL call(cl_command_queue queue, Arguments... arguments, cl_uint count,
                                   const cl_event* awaited, cl_event* event) {
        return guarded([&] { enqueue(queue, function(arguments...), count, awaited, event); });
    }
};

}  // namespace perfcast::driver
