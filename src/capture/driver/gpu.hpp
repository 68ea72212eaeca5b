// The connection to perfcast-host, and what it has said of the GPU.
#pragma once

#include <cstring>

#include "capture/wire.hpp"

namespace perfcast::driver {

using wire::Extent;
using wire::Failure;
using wire::Info;
using wire::Json;
using wire::Octets;
using wire::Place;
using wire::require;

/// Throws the `Failure` that the reply has. `sent` follows the request, and `received` the reply.
Json ask(const Json& request, std::span<const std::uint8_t> sent = {}, std::span<std::uint8_t> received = {});

/// The reply to "hello".
const Json& gpu();

/// `part` is "platform" or "device".
Info gpu_info(const char* part, cl_uint name);

template <typename Value>
Value device_value(cl_device_info name) {
    Value value{};
    std::memcpy(&value, gpu_info("device", name).bytes.data(), sizeof value);
    return value;
}

/// Tells the user why, since the program may not.
[[noreturn]] void refuse(cl_int code, const std::string& reason);

/// Bytes need not be UTF-8, as JSON's strings must.
inline Json as_binary(std::string_view text) {
    return Json::binary(Octets(text.begin(), text.end()));
}

// Between the host's memory and the GPU's.
void download(const Place& to, const Place& from, const Extent& extent);
void upload(const Place& to, const Place& from, const Extent& extent);

inline Place at(const void* host) {
    return {.address = std::bit_cast<std::uint64_t>(host)};
}

}  // namespace perfcast::driver
