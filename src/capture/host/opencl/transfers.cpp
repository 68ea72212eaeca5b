#include "capture/host/opencl/transfers.hpp"

#include <cstring>

#include "launch/buffer_contents.hpp"
#include "launch/texel_format.hpp"

namespace perfcast::host::opencl {
namespace {

/// `colour` is four floats or four integers.
Bytes texel_of(const ImageShape& image, const wire::Octets& colour) {
    const texel::Format format(image);
    Bytes bytes(image.texel_bytes);
    for (unsigned index = 0; index < 4; ++index) {
        const std::optional<texel::Channel> channel = format.channel(index);
        if (!channel || (index > 0 && format.order().places.find("rgba"[index]) == std::string_view::npos))
            continue;
        std::uint32_t word = 0;
        std::memcpy(&word, &colour[index * sizeof word], sizeof word);
        double value = std::bit_cast<float>(word);
        if (channel->encoding == texel::Encoding::signed_integer) value = std::bit_cast<std::int32_t>(word);
        if (channel->encoding == texel::Encoding::unsigned_integer) value = word;
        std::byte* place = &bytes[channel->offset];
        write_bytes(place, channel->bytes, channel->encode(value, read_bytes(place, channel->bytes)));
    }
    return bytes;
}

}  // namespace

void copy(const Json& request, int file) {
    const wire::Extent extent = request["extent"];
    const bool is_write = !request.contains("from");
    const bool is_read = !request.contains("to");
    const std::uint64_t size = is_write || is_read ? extent[0] * extent[1] * extent[2] : 0;
    // NOLINTNEXTLINE(*-avoid-c-arrays): a vector would first write zeros.
    const auto staging = std::make_unique_for_overwrite<std::uint8_t[]>(size);
    const std::span bytes(staging.get(), size);
    if (is_write) wire::receive_bytes(file, bytes);

    const Gpu::Access gpu;
    const wire::Place staged = wire::packed(std::bit_cast<Word>(bytes.data()), extent);
    gpu->timeline().add_transfer();
    wire::for_each_row(request.value("to", staged), request.value("from", staged), extent,
                       [&](void* to, const void* from, std::uint64_t length) {
                           wire::require(gpu->copy(to, from, length));
                       });
    // These addresses will hold other data next.
    if (is_read) gpu->harmless_results().receive(bytes.data(), size, "");
    wire::send(file, Json::object());
    if (is_read) wire::send_bytes(file, bytes);
}

void fill(const Json& request) {
    const wire::Octets& given = request["pattern"].get_binary();
    const auto view = std::as_bytes(std::span(given));
    const Bytes pattern = request.contains("format") ? texel_of({.texel_bytes = request["format"][2],
                                                                 .channel_order = request["format"][0],
                                                                 .channel_type = request["format"][1]},
                                                                given)
                                                     : Bytes(view.begin(), view.end());
    const Gpu::Access gpu;
    const wire::Place place = request["to"];
    gpu->timeline().add_transfer();
    wire::for_each_row(place, place, request["extent"],
                       [&](void* to, const void* /*same*/, std::uint64_t length) {
                           wire::require(gpu->fill(to, pattern, length));
                       });
}

}  // namespace perfcast::host::opencl
