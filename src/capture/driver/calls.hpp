// Turns functions that throw `Failure` into OpenCL's entry points.
#pragma once

#include "capture/driver/objects.hpp"

namespace perfcast::driver {

/// Runs `body` under the lock, and then any callbacks.
cl_int guarded(const std::function<void()>& body) noexcept;

/// Within `guarded`: lets the program's other threads call until `is_over` holds.
void wait_until(const std::function<bool()>& is_over);

template <auto function>
struct Entry;

template <typename... Arguments, void (*function)(Arguments...)>
struct Entry<function> {
    static cl_int CL_API_CALL call(Arguments... arguments) {
        return guarded([&] { function(arguments...); });
    }
};

/// What makes something gives its code through a last argument.
template <typename Made, typename... Arguments, Made* (*function)(Arguments...)>
struct Entry<function> {
    static Made* CL_API_CALL call(Arguments... arguments, cl_int* error) {
        Made* made = nullptr;
        const cl_int code = guarded([&] { made = function(arguments...); });
        if (error != nullptr) *error = code;
        return made;
    }
};

template <typename... Arguments, Info (*function)(Arguments...)>
struct Entry<function> {
    static cl_int CL_API_CALL call(Arguments... arguments, std::size_t room, void* value, std::size_t* size) {
        return guarded([&] {
            const Octets answer = function(arguments...).bytes;
            require(value == nullptr || room >= answer.size());
            if (value != nullptr) std::ranges::copy(answer, static_cast<std::uint8_t*>(value));
            if (size != nullptr) *size = answer.size();
        });
    }
};

template <auto function>
inline constexpr auto entry = &Entry<function>::call;

/// Makes `slot` fail with `code`. A handle's code goes through its last argument.
template <cl_int code = CL_INVALID_OPERATION, typename Result, typename... Arguments>
void leave_out(Result(CL_API_CALL*& slot)(Arguments...)) {
    slot = []([[maybe_unused]] Arguments... arguments) -> Result {
        if constexpr (std::is_pointer_v<Result>) {
            if (cl_int* error = std::get<sizeof...(Arguments) - 1>(std::tuple(arguments...))) *error = code;
            return nullptr;
        } else {
            return code;
        }
    };
}

}  // namespace perfcast::driver
