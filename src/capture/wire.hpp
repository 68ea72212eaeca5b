// How the OpenCL driver, within a program, talks to perfcast-host, which is its GPU. Each request gets one
// reply. A message is a JSON object and any bytes; a request's "do" is one of:
//
// - hello: gives the "platform" and the "device" as OpenCL's values by their constants, and the "formats";
// - build: makes a "program" of "code", a "binary" or other programs, and gives its "log" and "kernels";
// - limits: gives what the GPU's compiler leaves for a "kernel" of a "program";
// - launch: runs one, with its "arguments";
// - allocate: gives the "address" of "size" bytes, which release frees;
// - copy: moves rows "from" a place "to" another. A side that is left out is the message's bytes;
// - fill: repeats a "pattern", or a colour in a "format", over rows;
// - mark: names the present moment, whose "ns" time gives;
// - wait: gives the "ns" for which the GPU has been busy since the last such request;
// - warn: passes a "text" on to the user.
//
// A reply that has an "error" gives OpenCL's code. This file links nothing, since the driver has no library
// of ours.
#pragma once

#include <array>
#include <bit>
#include <cerrno>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <fcntl.h>
#include <nlohmann/json.hpp>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define CL_TARGET_OPENCL_VERSION 300  // NOLINT(cppcoreguidelines-macro-usage): Khronos' headers read it.
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_USE_DEPRECATED_OPENCL_2_2_APIS
#include <CL/cl_icd.h>

namespace perfcast::wire {

using Json = nlohmann::ordered_json;
using Octets = std::vector<std::uint8_t>;

/// It names the folder of the socket.
inline constexpr const char* folder_variable = "PERFCAST_GPU";

/// What OpenCL reports as an error code.
struct Failure {
    cl_int code = CL_INVALID_VALUE;
};

inline void require(bool condition, cl_int code = CL_INVALID_VALUE) {
    if (!condition) throw Failure{code};
}

/// The bytes of an answer to one of OpenCL's queries.
struct Info {
    // NOLINTBEGIN(google-explicit-constructor): each answer converts to it.
    Info(const char* text) : Info(std::string(text)) {}
    Info(const std::string& text) : Info(text.c_str(), text.size() + 1) {}
    template <typename Value>
    Info(const std::vector<Value>& values) : Info(values.data(), std::span(values).size_bytes()) {}
    template <typename Value>
        requires std::is_trivially_copyable_v<Value>
    Info(const Value& value) : Info(static_cast<const void*>(&value), sizeof(std::array<Value, 1>)) {}
    // NOLINTEND(google-explicit-constructor)
    Info(const void* start, std::size_t size)
        : bytes(static_cast<const std::uint8_t*>(start), static_cast<const std::uint8_t*>(start) + size) {}

    Octets bytes;
};

/// Rows of bytes within a buffer, an image or the host's memory.
struct Place {
    std::uint64_t address = 0;
    std::uint64_t row_pitch = 0;
    std::uint64_t slice_pitch = 0;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Place, address, row_pitch, slice_pitch)

/// A row's bytes, the rows of a slice, and the slices.
using Extent = std::array<std::uint64_t, 3>;

inline Place packed(std::uint64_t address, const Extent& extent) {
    return {.address = address, .row_pitch = extent[0], .slice_pitch = extent[0] * extent[1]};
}

inline bool is_packed(const Place& place, const Extent& extent) {
    return (extent[1] == 1 || place.row_pitch == extent[0]) &&
           (extent[2] == 1 || place.slice_pitch == extent[0] * extent[1]);
}

/// Calls `visit(to, from, size)` for each stretch that is contiguous on both sides.
template <typename Visit>
void for_each_row(const Place& to, const Place& from, Extent extent, const Visit& visit) {
    if (is_packed(to, extent) && is_packed(from, extent)) extent = {extent[0] * extent[1] * extent[2], 1, 1};
    for (std::uint64_t z = 0; z < extent[2]; ++z) {
        for (std::uint64_t y = 0; y < extent[1]; ++y) {
            const auto row = [&](const Place& place) {
                return std::bit_cast<void*>(place.address + (z * place.slice_pitch) + (y * place.row_pitch));
            };
            visit(row(to), row(from), extent[0]);
        }
    }
}

/// Calls `bind` or `connect` for the socket in `folder`, whose own path may be too long for an address.
inline int open_socket(const char* folder, int (*attach)(int, const sockaddr*, socklen_t)) {
    const int directory = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    const int file = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
    ("/proc/self/fd/" + std::to_string(directory) + "/socket")
        .copy(address.sun_path, sizeof address.sun_path - 1);
    const bool is_open = attach(file, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
    close(directory);
    if (!is_open) close(file);
    return is_open ? file : -1;
}

/// The other side is gone.
struct Lost {};

inline void send_bytes(int file, std::span<const std::uint8_t> bytes) {
    while (!bytes.empty()) {
        const ssize_t sent = ::send(file, bytes.data(), bytes.size(), MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR) throw Lost();
        if (sent > 0) bytes = bytes.subspan(static_cast<std::size_t>(sent));
    }
}

inline void receive_bytes(int file, std::span<std::uint8_t> bytes) {
    while (!bytes.empty()) {
        const ssize_t got = recv(file, bytes.data(), bytes.size(), 0);
        if (got == 0 || (got < 0 && errno != EINTR)) throw Lost();
        if (got > 0) bytes = bytes.subspan(static_cast<std::size_t>(got));
    }
}

/// Any bytes follow it, and both sides know their number from the request.
inline void send(int file, const Json& message) {
    const Octets body = Json::to_cbor(message);
    Octets whole = Info(std::uint64_t{body.size()}).bytes;
    whole.insert(whole.end(), body.begin(), body.end());
    send_bytes(file, whole);
}

inline Json receive(int file) {
    std::array<std::uint8_t, sizeof(std::uint64_t)> size{};
    receive_bytes(file, size);
    Octets body(std::bit_cast<std::uint64_t>(size));
    receive_bytes(file, body);
    return Json::from_cbor(body);
}

}  // namespace perfcast::wire
