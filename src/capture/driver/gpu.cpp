#include "capture/driver/gpu.hpp"

#include <cstdlib>

namespace perfcast::driver {
namespace {

/// A forked process gets its own.
int connection() {
    static int file = -1;
    static pid_t owner = 0;
    if (const pid_t process = getpid(); owner != process) {
        if (file >= 0) close(file);
        const char* folder =
            std::getenv(wire::folder_variable);  // NOLINT(concurrency-mt-unsafe): we never set it.
        file = folder != nullptr ? wire::open_socket(folder, connect) : -1;
        owner = process;
    }
    return file;
}

void copy_rows(const Place& to, const Place& from, const Extent& extent) {
    wire::for_each_row(to, from, extent, [](void* row, const void* source, std::size_t size) {
        std::memcpy(row, source, size);
    });
}

/// The host's rows themselves where they have no gaps, and otherwise `staging`.
std::span<std::uint8_t> packed_bytes(const Place& host, const Extent& extent, Octets& staging) {
    const std::uint64_t size = extent[0] * extent[1] * extent[2];
    if (wire::is_packed(host, extent)) return {std::bit_cast<std::uint8_t*>(host.address), size};
    staging.resize(size);
    return staging;
}

}  // namespace

Json ask(const Json& request, std::span<const std::uint8_t> sent, std::span<std::uint8_t> received) try {
    const int file = connection();
    wire::send(file, request);
    wire::send_bytes(file, sent);
    Json reply = wire::receive(file);
    if (reply.contains("error")) throw Failure{reply["error"]};
    wire::receive_bytes(file, received);
    return reply;
} catch (const wire::Lost&) {
    // Half a message may be under way, as when the program has passed a bad pointer.
    shutdown(connection(), SHUT_RDWR);
    throw Failure{CL_OUT_OF_RESOURCES};
}

const Json& gpu() {
    static const Json* const description = new Json(ask({{"do", "hello"}}));
    return *description;
}

Info gpu_info(const char* part, cl_uint name) {
    const auto found = gpu()[part].find(std::to_string(name));
    require(found != gpu()[part].end());
    return {found->get_binary().data(), found->get_binary().size()};
}

void refuse(cl_int code, const std::string& reason) {
    ask({{"do", "warn"}, {"text", reason}});
    throw Failure{code};
}

void download(const Place& to, const Place& from, const Extent& extent) {
    Octets staging;
    ask({{"do", "copy"}, {"from", from}, {"extent", extent}}, {}, packed_bytes(to, extent, staging));
    if (!staging.empty()) copy_rows(to, wire::packed(at(staging.data()).address, extent), extent);
}

void upload(const Place& to, const Place& from, const Extent& extent) {
    Octets staging;
    const std::span<const std::uint8_t> bytes = packed_bytes(from, extent, staging);
    if (!staging.empty()) copy_rows(wire::packed(at(staging.data()).address, extent), from, extent);
    ask({{"do", "copy"}, {"to", to}, {"extent", extent}}, bytes);
}

}  // namespace perfcast::driver
