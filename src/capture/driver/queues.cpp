#include "capture/driver/queues.hpp"

#include <chrono>
#include <list>
#include <ranges>
#include <thread>
#include <utility>

#include "capture/driver/notices.hpp"

namespace perfcast::driver {
namespace {

using Clock = std::chrono::steady_clock;

/// Some programs take a time of zero for none.
constexpr cl_ulong first_nanosecond = 1'000'000'000;

struct Queue : Object<Queue, _cl_command_queue, CL_INVALID_COMMAND_QUEUE> {
    Queue(cl_context owner, cl_command_queue_properties given) : context(Context::of(owner)), flags(given) {}

    std::shared_ptr<Context> context;
    cl_command_queue_properties flags;
    std::vector<cl_queue_properties> properties;
};

struct Event : Object<Event, _cl_event, CL_INVALID_EVENT> {
    Event(std::shared_ptr<Context> owner, cl_command_type kind) : context(std::move(owner)), type(kind) {}

    [[nodiscard]] bool has_ended() const { return status <= CL_COMPLETE; }

    void end(cl_int outcome) {
        status = outcome;
        for (std::function<void()>& listener : std::exchange(listeners, {}))
            notify_later(std::move(listener));
    }

    std::shared_ptr<Context> context;
    std::shared_ptr<Queue> queue;  ///< null for the program's own
    cl_command_type type;
    cl_int status = CL_SUBMITTED;
    bool is_timed = false;
    std::array<cl_ulong, 2> moments{};  ///< of its start and its end, from `now`
    std::vector<std::function<void()>> listeners;
};

using Events = std::vector<std::shared_ptr<Event>>;

struct Waiting {
    std::function<void()> work;
    Events awaited;
    std::shared_ptr<Event> event;
};

/// Of all queues, in the order of the calls.
std::list<Waiting>& waiting() {
    static auto* const commands = new std::list<Waiting>;
    return *commands;
}

/// A mark on the GPU's clock, or the host's nanoseconds where nothing is predicted.
cl_ulong now() {
    if (gpu()["has_times"]) return ask({{"do", "mark"}})["mark"];
    return static_cast<cl_ulong>(std::chrono::nanoseconds(Clock::now().time_since_epoch()).count());
}

/// When the GPU was first given work since the program last waited for it.
std::optional<Clock::time_point>& busy_since() {
    static std::optional<Clock::time_point> since;
    return since;
}

/// The call returns no sooner than on the real GPU, so that a program which times by its own clock sees that.
void wait_for_gpu() {
    const std::optional<Clock::time_point> start = std::exchange(busy_since(), std::nullopt);
    if (!start || !gpu()["has_times"]) return;
    call_back([end = *start + std::chrono::nanoseconds(ask({{"do", "wait"}})["ns"].get<std::int64_t>())] {
        // Sleep is too coarse for the last stretch.
        std::this_thread::sleep_until(end - std::chrono::microseconds(300));
        while (Clock::now() < end) {
        }
    });
}

void perform(const Waiting& command) {
    Event& event = *command.event;
    if (std::ranges::any_of(command.awaited, [](const auto& other) { return other->status < 0; })) {
        event.end(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
        return;
    }
    if (!busy_since()) busy_since() = Clock::now();
    if (event.is_timed) event.moments[0] = now();
    if (command.work) command.work();
    if (event.is_timed) event.moments[1] = now();
    event.end(CL_COMPLETE);
}

/// A command waits only for earlier ones, so one pass finds all that can be done.
void perform_ready() {
    waiting().remove_if([](const Waiting& command) {
        if (!std::ranges::all_of(command.awaited, &Event::has_ended)) return false;
        try {
            perform(command);
        } catch (const Failure& failure) {
            command.event->end(failure.code);
        }
        return true;
    });
}

Events events_of(cl_uint count, const cl_event* handles) {
    Events events(count);
    std::transform(handles, handles + count, events.begin(), Event::of);
    return events;
}

void wait_for(const Events& events) {
    wait_until([&] { return std::ranges::all_of(events, &Event::has_ended); });
    wait_for_gpu();
    call_back(await_notices);
    require(std::ranges::all_of(events, [](const auto& event) { return event->status == CL_COMPLETE; }),
            CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
}

cl_command_queue make_queue(cl_context context, cl_device_id device, cl_command_queue_properties flags) {
    require(device == the_device(), CL_INVALID_DEVICE);
    require((flags & ~device_value<cl_command_queue_properties>(CL_DEVICE_QUEUE_PROPERTIES)) == 0,
            CL_INVALID_QUEUE_PROPERTIES);
    return std::make_shared<Queue>(context, flags)->share();
}

cl_command_queue queue_with_properties(cl_context context, cl_device_id device,
                                       const cl_queue_properties* list) {
    const std::vector<cl_queue_properties> properties = copy_properties(list);
    cl_command_queue_properties flags = 0;
    for (std::size_t i = 0; i + 1 < properties.size(); i += 2) {
        if (properties[i] == CL_QUEUE_PROPERTIES) flags = properties[i + 1];
    }
    cl_command_queue queue = make_queue(context, device, flags);
    Queue::of(queue)->properties = properties;
    return queue;
}

Info queue_info(cl_command_queue handle, cl_command_queue_info name) {
    const auto queue = Queue::of(handle);
    switch (name) {
    case CL_QUEUE_CONTEXT: return queue->context->handle();
    case CL_QUEUE_DEVICE: return the_device();
    case CL_QUEUE_REFERENCE_COUNT: return queue->references();
    case CL_QUEUE_PROPERTIES: return queue->flags;
    case CL_QUEUE_PROPERTIES_ARRAY: return queue->properties;
    case CL_QUEUE_DEVICE_DEFAULT: return cl_command_queue{};
    case CL_QUEUE_SIZE: throw Failure{CL_INVALID_COMMAND_QUEUE};
    default: throw Failure();
    }
}

void flush(cl_command_queue handle) {
    Queue::of(handle);
}

void finish(cl_command_queue handle) {
    const auto queue = Queue::of(handle);
    wait_until([&] {
        return std::ranges::none_of(waiting(),
                                    [&](const Waiting& command) { return command.event->queue == queue; });
    });
    wait_for_gpu();
    call_back(await_notices);
}

Command marker() {
    return {.type = CL_COMMAND_MARKER};
}

Command barrier() {
    return {.type = CL_COMMAND_BARRIER};
}

void wait_for_events(cl_uint count, const cl_event* handles) {
    require(count > 0 && handles != nullptr);
    wait_for(events_of(count, handles));
}

cl_event make_user_event(cl_context context) {
    return std::make_shared<Event>(Context::of(context), CL_COMMAND_USER)->share();
}

void end_user_event(cl_event handle, cl_int status) {
    const auto event = Event::of(handle);
    require(event->type == CL_COMMAND_USER, CL_INVALID_EVENT);
    require(status <= CL_COMPLETE);
    require(!event->has_ended(), CL_INVALID_OPERATION);
    event->end(status);
    perform_ready();
}

void listen_to(cl_event handle, cl_int status, void(CL_CALLBACK* notify)(cl_event, cl_int, void*),
               void* data) {
    const auto event = Event::of(handle);
    require(notify != nullptr && status >= CL_COMPLETE && status <= CL_SUBMITTED);
    // The reference keeps it alive until the program has been told.
    event->share();
    event->listeners.emplace_back([=, outcome = &event->status] {
        notify(handle, *outcome < 0 ? *outcome : status, data);
        entry<Event::release>(handle);
    });
    if (event->has_ended()) event->end(event->status);
}

Info event_info(cl_event handle, cl_event_info name) {
    const auto event = Event::of(handle);
    switch (name) {
    case CL_EVENT_COMMAND_QUEUE: return event->queue ? event->queue->handle() : nullptr;
    case CL_EVENT_CONTEXT: return event->context->handle();
    case CL_EVENT_COMMAND_TYPE: return event->type;
    case CL_EVENT_COMMAND_EXECUTION_STATUS:
        // A program may wait by asking.
        if (event->queue && event->has_ended()) wait_for_gpu();
        return event->status;
    case CL_EVENT_REFERENCE_COUNT: return event->references();
    default: throw Failure();
    }
}

Info event_time(cl_event handle, cl_profiling_info name) {
    const auto event = Event::of(handle);
    require(event->is_timed && event->status == CL_COMPLETE, CL_PROFILING_INFO_NOT_AVAILABLE);
    require(name >= CL_PROFILING_COMMAND_QUEUED && name <= CL_PROFILING_COMMAND_COMPLETE);
    const cl_ulong moment = event->moments.at(name >= CL_PROFILING_COMMAND_END ? 1 : 0);
    if (!gpu()["has_times"]) return moment;
    return first_nanosecond + ask({{"do", "time"}, {"mark", moment}})["ns"].get<cl_ulong>();
}

}  // namespace

void enqueue(cl_command_queue handle, Command command, cl_uint count, const cl_event* awaited,
             cl_event* event) {
    const auto queue = Queue::of(handle);
    require(count == 0 || awaited != nullptr, CL_INVALID_EVENT_WAIT_LIST);
    Waiting own{.work = std::move(command.work),
                .event = std::make_shared<Event>(queue->context, command.type)};
    try {
        own.awaited = events_of(count, awaited);
    } catch (const Failure&) {
        throw Failure{CL_INVALID_EVENT_WAIT_LIST};
    }
    own.event->queue = queue;
    own.event->is_timed = event != nullptr && (queue->flags & CL_QUEUE_PROFILING_ENABLE) != 0;
    const bool awaits_all =
        count == 0 && (command.type == CL_COMMAND_MARKER || command.type == CL_COMMAND_BARRIER);
    const bool is_in_order = (queue->flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0;
    for (const Waiting& earlier : std::views::reverse(waiting())) {
        if (earlier.event->queue != queue) continue;
        if (is_in_order || awaits_all || earlier.event->type == CL_COMMAND_BARRIER)
            own.awaited.push_back(earlier.event);
        if (is_in_order) break;
    }
    const std::shared_ptr<Event> result = own.event;
    if (std::ranges::all_of(own.awaited, &Event::has_ended)) {
        perform(own);
    } else {
        waiting().push_back(std::move(own));
    }
    if (command.is_blocking) wait_for({result});
    if (event != nullptr) *event = result->share();
}

void add_queue_calls(cl_icd_dispatch& table) {
    table.clCreateCommandQueue = entry<make_queue>;
    table.clCreateCommandQueueWithProperties = entry<queue_with_properties>;
    table.clRetainCommandQueue = entry<Queue::retain>;
    table.clReleaseCommandQueue = entry<Queue::release>;
    table.clGetCommandQueueInfo = entry<queue_info>;
    table.clFlush = entry<flush>;
    table.clFinish = entry<finish>;
    table.clEnqueueMarkerWithWaitList = entry<marker>;
    table.clEnqueueBarrierWithWaitList = entry<barrier>;
    table.clEnqueueMarker = [](cl_command_queue queue, cl_event* event) {
        return entry<marker>(queue, 0, nullptr, event);
    };
    table.clEnqueueBarrier = [](cl_command_queue queue) {
        return entry<barrier>(queue, 0, nullptr, nullptr);
    };
    table.clEnqueueWaitForEvents = [](cl_command_queue queue, cl_uint count, const cl_event* awaited) {
        return entry<barrier>(queue, count, awaited, nullptr);
    };
    table.clWaitForEvents = entry<wait_for_events>;
    table.clCreateUserEvent = entry<make_user_event>;
    table.clSetUserEventStatus = entry<end_user_event>;
    table.clSetEventCallback = entry<listen_to>;
    table.clRetainEvent = entry<Event::retain>;
    table.clReleaseEvent = entry<Event::release>;
    table.clGetEventInfo = entry<event_info>;
    table.clGetEventProfilingInfo = entry<event_time>;
    leave_out(table.clSetCommandQueueProperty);
    leave_out(table.clSetDefaultDeviceCommandQueue);
    leave_out(table.clEnqueueNativeKernel);
}

}  // namespace perfcast::driver
