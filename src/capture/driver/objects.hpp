// What OpenCL's handles stand for. All of it is used under one lock, which each entry point takes.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>

#include "capture/driver/gpu.hpp"

// The loader finds a handle's driver through its first member.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the names are Khronos'.
struct _cl_platform_id {
    const cl_icd_dispatch* dispatch;
};
struct _cl_device_id {
    const cl_icd_dispatch* dispatch;
};
struct _cl_context {
    const cl_icd_dispatch* dispatch;
};
struct _cl_command_queue {
    const cl_icd_dispatch* dispatch;
};
struct _cl_mem {
    const cl_icd_dispatch* dispatch;
};
struct _cl_sampler {
    const cl_icd_dispatch* dispatch;
};
struct _cl_program {
    const cl_icd_dispatch* dispatch;
};
struct _cl_kernel {
    const cl_icd_dispatch* dispatch;
};
struct _cl_event {
    const cl_icd_dispatch* dispatch;
};
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace perfcast::driver {

const cl_icd_dispatch* dispatch_table();

/// There is one of each.
cl_platform_id the_platform();
cl_device_id the_device();

/// Runs a function of the program's once the lock is free, since it may call OpenCL.
void call_back(std::function<void()> function);

/// It lives while the program or another object holds it.
template <typename Self, typename Handle, cl_int invalid>
class Object : public Handle, public std::enable_shared_from_this<Self> {
public:
    Object(const Object&) = delete;
    Object& operator=(const Object&) = delete;

    static std::shared_ptr<Self> of(Handle* handle) {
        require(all().contains(handle), invalid);
        return static_cast<Self*>(handle)->shared_from_this();
    }

    /// Gives the program a reference.
    Handle* share() {
        if (references_++ == 0) held_ = this->shared_from_this();
        return this;
    }
    [[nodiscard]] Handle* handle() { return this; }
    [[nodiscard]] cl_uint references() const { return references_; }

    static void retain(Handle* handle) { of(handle)->share(); }
    static void release(Handle* handle) {
        const std::shared_ptr<Self> self = of(handle);
        require(self->references_ > 0, invalid);
        if (--self->references_ == 0) self->held_.reset();
    }

    static void on_destruction(Handle* handle, void(CL_CALLBACK* notify)(Handle*, void*), void* data) {
        require(notify != nullptr);
        of(handle)->farewells_.emplace_front([=] { notify(handle, data); });
    }

private:
    friend Self;

    Object() : Handle{dispatch_table()} { all().insert(this); }
    ~Object() {
        all().erase(this);
        for (std::function<void()>& farewell : farewells_) call_back(std::move(farewell));
    }

    /// It is never destroyed, since the program may release objects until its very end.
    static std::set<const Handle*>& all() {
        static auto* const handles = new std::set<const Handle*>;
        return *handles;
    }

    cl_uint references_ = 0;
    std::shared_ptr<Self> held_;
    std::deque<std::function<void()>> farewells_;
};

struct Context : Object<Context, _cl_context, CL_INVALID_CONTEXT> {
    Context() {}  // NOLINT(modernize-use-equals-default): that would make it an aggregate.
    std::vector<cl_context_properties> properties;
};

/// A list of properties with its closing zero, or nothing.
template <typename Property>
std::vector<Property> copy_properties(const Property* list) {
    std::size_t length = 0;
    while (list != nullptr && list[length] != 0) length += 2;
    return {list, list == nullptr ? list : list + length + 1};
}

/// Puts `items` where the program asks for a list and its length.
template <typename Item>
void give_list(const std::vector<Item>& items, cl_uint room, Item* list, cl_uint* length) {
    require(list == nullptr || room > 0);
    for (std::size_t i = 0; list != nullptr && i < room && i < items.size(); ++i) list[i] = items[i];
    if (length != nullptr) *length = static_cast<cl_uint>(items.size());
}

// Each file puts its own entry points into the table.
void add_platform_calls(cl_icd_dispatch& table);
void add_queue_calls(cl_icd_dispatch& table);
void add_buffer_calls(cl_icd_dispatch& table);
void add_image_calls(cl_icd_dispatch& table);
void add_shared_memory_calls(cl_icd_dispatch& table);
void add_program_calls(cl_icd_dispatch& table);
void add_kernel_calls(cl_icd_dispatch& table);

}  // namespace perfcast::driver
