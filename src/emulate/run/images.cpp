// Images: which texels a coordinate names, and how they are read, filtered and written.
#include "emulate/address_map.hpp"
#include "emulate/run/operations.hpp"
#include "launch/sampler_flags.hpp"
#include "launch/texel_format.hpp"

namespace perfcast::emulate {
namespace {

constexpr unsigned texel_channels = 4;
/// A texture unit keeps eight bits of a filter's weight.
constexpr double weight_steps = 256;
/// Between a picture's integers and its floats, for a kernel that reads one kind from an image of the other.
constexpr double picture_levels = 255;

/// The texels that a coordinate takes in along one dimension. Only a border's lie outside the image.
struct Taps {
    std::array<std::int64_t, 2> at{};
    double second_weight = 0;
};

std::int64_t whole(double value) {
    return sign_extend(saturate(std::floor(value), 32, true), 32);
}

Taps taps_along(double coordinate, std::int64_t side, Word flags) {
    const Word mode = flags & sampler::address_mask;
    const bool is_normalized = (flags & sampler::normalized_coordinates) != 0;
    const bool repeats = is_normalized && mode == sampler::address_repeat;
    if (repeats) coordinate -= std::floor(coordinate);
    if (is_normalized && mode == sampler::address_mirrored_repeat)
        coordinate = std::abs(coordinate - (2 * std::nearbyint(coordinate / 2)));
    if (is_normalized) coordinate = static_cast<float>(coordinate) * static_cast<float>(side);

    // A texel's value lies at its centre.
    const bool is_linear = (flags & sampler::filter_linear) != 0;
    if (is_linear) coordinate -= 0.5;
    Taps taps{
        .at = {whole(coordinate), whole(coordinate) + 1},
        .second_weight = is_linear && std::isfinite(coordinate) ? coordinate - std::floor(coordinate) : 0};
    for (std::int64_t& at : taps.at) {
        if (repeats) at = (at + side) % side;
        if (mode != sampler::address_border) at = std::clamp<std::int64_t>(at, 0, side - 1);
    }
    return taps;
}

/// One lane's image, and the texels that it names there.
class Sample {
public:
    Sample(const Op& op, bool has_float_coordinates, const Memory& memory, const RegisterFile& registers,
           unsigned lane)
        : base_(registers[op.in[0]][lane]),
          flags_(registers[op.in[1]][lane]),
          image_(&memory.image_at(base_)) {
        for (std::size_t d = 0; d < taps_.size(); ++d) {
            const Word word = registers[op.in[2 + d]][lane];
            const double coordinate =
                has_float_coordinates ? to_double(word, 32) : static_cast<double>(sign_extend(word, 32));
            taps_[d] = along(d, coordinate, has_float_coordinates);
        }
    }

    [[nodiscard]] Word base() const { return base_; }
    [[nodiscard]] const ImageShape& image() const { return *image_; }
    [[nodiscard]] bool is_unformatted() const { return (flags_ & sampler::unformatted) != 0; }

    /// Of the texel that weighs most, or the nearest to it within the image. A stray write lands past the
    /// end.
    [[nodiscard]] Word address() const {
        std::array<std::int64_t, 3> at{};
        for (std::size_t d = 0; d < at.size(); ++d) {
            at[d] = taps_[d].at[taps_[d].second_weight < 0.5 ? 0 : 1];
            if (flags_ != unsampled_write) at[d] = std::clamp<std::int64_t>(at[d], 0, side(d) - 1);
        }
        return base_ + offset_of(at).value_or(image_->bytes());
    }

    /// Calls `visit` with each texel's offset, or nothing for the border, and its weight.
    template <typename Visit>
    void for_each_texel(Visit visit) const {
        for (unsigned corner = 0; corner < 8; ++corner) {
            std::array<std::int64_t, 3> at{};
            double weight = 1;
            for (std::size_t d = 0; d < at.size(); ++d) {
                const unsigned tap = (corner >> d) & 1U;
                at[d] = taps_[d].at[tap];
                weight *= tap != 0 ? taps_[d].second_weight : 1 - taps_[d].second_weight;
            }
            if (weight > 0) visit(offset_of(at), weight);
            if (weight == 1) return;
        }
    }

private:
    [[nodiscard]] std::int64_t side(std::size_t d) const {
        return static_cast<std::int64_t>(image_->size[d]);
    }

    [[nodiscard]] Taps along(std::size_t d, double coordinate, bool is_float) const {
        if (flags_ == unsampled_write) return taps_along(coordinate, side(d), sampler::address_border);
        if (is_unformatted()) return taps_along(coordinate, side(d), flags_ & sampler::address_mask);
        if (d >= image_->sampled_dimensions)
            return taps_along(std::nearbyint(coordinate), side(d), sampler::address_clamp_to_edge);
        const bool is_texture = image_->samplers[d] != 0;
        const Word flags = is_texture ? image_->samplers[d] : flags_;
        Taps taps = taps_along(coordinate, side(d), is_float ? flags : flags & sampler::address_mask);
        if (is_texture) taps.second_weight = std::round(taps.second_weight * weight_steps) / weight_steps;
        return taps;
    }

    [[nodiscard]] std::optional<Word> offset_of(const std::array<std::int64_t, 3>& at) const {
        for (std::size_t d = 0; d < at.size(); ++d) {
            if (at[d] < 0 || at[d] >= side(d)) return std::nullopt;
        }
        return (static_cast<Word>((at[2] * side(1)) + at[1]) * image_->pitch()) +
               (static_cast<Word>(at[0]) * image_->texel_bytes);
    }

    Word base_;
    Word flags_;
    const ImageShape* image_;
    std::array<Taps, 3> taps_;
};

/// An image's bytes, in a running program's memory or in the emulator's.
class Texels {
public:
    Texels(const Program& program, const Site& site, Memory& memory, Word address)
        : memory_(&memory),
          object_(object_at(program, site, address)),
          base_(program.objects[object_].base),
          own_address_(memory.image_at(address).address) {}

    [[nodiscard]] Word offset_of(Word address) const { return address - base_; }

    [[nodiscard]] Word load(Word offset, unsigned bytes) const {
        const std::byte* place = in_place(offset, bytes);
        return place != nullptr ? read_bytes(place, bytes) : memory_->load(object_, base_ + offset, bytes, 0);
    }

    void store(Word offset, unsigned bytes, Word value) const {
        if (std::byte* place = in_place(offset, bytes)) {
            write_bytes(place, bytes, value);
        } else {
            memory_->store(object_, base_ + offset, bytes, 0, value);
        }
    }

private:
    [[nodiscard]] std::byte* in_place(Word offset, unsigned bytes) const {
        return own_address_ != 0 ? memory_->in_place(own_address_ + offset, bytes) : nullptr;
    }

    Memory* memory_;
    Index object_;
    Word base_;
    Word own_address_;
};

/// How many bytes of a texel a surface's channel has, which may be none.
unsigned bytes_of_channel(const Op& op, unsigned index, const ImageShape& image) {
    const unsigned bytes = op.bits / 8U;
    return std::min(bytes, image.texel_bytes - std::min(index * bytes, image.texel_bytes));
}

Word read_unformatted(const Op& op, unsigned index, const Sample& sample, const Texels& texels) {
    const unsigned bytes = bytes_of_channel(op, index, sample.image());
    Word value = 0;
    sample.for_each_texel([&](std::optional<Word> offset, double /*weight*/) {
        if (offset && bytes > 0) value = texels.load(*offset + (index * op.bits / 8U), bytes);
    });
    return value;
}

/// A GPU passes a word's bits on as they are, so programs read doubles as pairs of integers from images of
/// floats.
bool is_reinterpreted(const Op& op, const Site& site, const texel::Format& format,
                      const std::optional<texel::Channel>& channel) {
    return channel && channel->bits == 32 && op.bits == 32 &&
           site.element.is_floating() == format.has_integers();
}

Word read_channel(const Op& op, const Site& site, unsigned index, const Sample& sample,
                  const Texels& texels) {
    const ImageShape& image = sample.image();
    const texel::Format format(image);
    const std::optional<texel::Channel> channel = format.channel(index);
    const bool is_texture = image.samplers[0] != 0;
    if (!is_texture && is_reinterpreted(op, site, format, channel)) {
        Word word = 0;
        sample.for_each_texel([&](std::optional<Word> offset, double weight) {
            if (offset && weight > 0) word = texels.load(*offset + channel->offset, channel->bytes);
        });
        return word;
    }
    // Adding to this keeps the sign of a zero.
    double value = -0.0;
    sample.for_each_texel([&](std::optional<Word> offset, double weight) {
        if (!offset) {
            value += weight * (is_texture ? image.border[index] : format.border(index));
        } else if (channel) {
            value += weight * channel->decode(texels.load(*offset + channel->offset, channel->bytes));
        } else {
            value += index + 1 == texel_channels ? weight : 0;
        }
    });
    // A texture unit answers in the image's kind of number, whatever the kernel takes it for.
    const bool gives_floats = is_texture ? !format.has_integers() : site.element.is_floating();
    if (gives_floats && format.has_integers()) value /= picture_levels;
    if (!gives_floats && !format.has_integers()) value *= picture_levels;
    const Word word =
        gives_floats ? from_double(value, is_texture ? 32 : op.bits) : saturate(value, 64, true);
    return word & low_bits(op.bits);
}

Word texel_load(const Op& op, const Program& program, Memory& memory, const RegisterFile& registers,
                unsigned lane) {
    const Site& site = program.sites[op.detail];
    const Sample sample(op, op.offset >= float_coordinates, memory, registers, lane);
    const Texels texels(program, site, memory, sample.base());
    const auto index = static_cast<unsigned>(op.offset % float_coordinates);
    return sample.is_unformatted() ? read_unformatted(op, index, sample, texels)
                                   : read_channel(op, site, index, sample, texels);
}

void texel_store(const Op& op, const Program& program, Memory& memory, const RegisterFile& registers,
                 unsigned lane) {
    const Site& site = program.sites[op.detail];
    const Word address = registers[op.in[0]][lane];
    const ImageShape& image = memory.image_at(address);
    const Texels texels(program, site, memory, address);
    const Word offset = texels.offset_of(address);
    if (offset >= image.bytes()) return;
    const texel::Format format(image);
    // Red comes last, since it is the one that a luminance keeps.
    for (unsigned index = texel_channels; index-- > 0;) {
        if (op.in[1 + index] == no_reg) continue;
        const Word word = registers[op.in[1 + index]][lane];
        if (program.signature.language != Language::opencl) {
            if (const unsigned bytes = bytes_of_channel(op, index, image))
                texels.store(offset + (index * op.bits / 8U), bytes, word);
        } else if (const std::optional<texel::Channel> channel = format.channel(index)) {
            const double integer = channel->encoding == texel::Encoding::signed_integer
                                       ? static_cast<double>(sign_extend(word, op.bits))
                                       : static_cast<double>(word);
            double value = site.element.is_floating() ? to_double(word, op.bits) : integer;
            if (site.element.is_floating() && format.has_integers()) value *= picture_levels;
            if (!site.element.is_floating() && !format.has_integers()) value /= picture_levels;
            const Word place = offset + channel->offset;
            texels.store(place, channel->bytes,
                         is_reinterpreted(op, site, format, channel)
                             ? word
                             : channel->encode(value, texels.load(place, channel->bytes)));
        }
    }
}

Word answer(frontend::ImageQuery what, const ImageShape& image) {
    if (what == frontend::ImageQuery::channel_order) return image.channel_order;
    return what == frontend::ImageQuery::channel_type ? image.channel_type
                                                      : image.size[static_cast<std::size_t>(what)];
}

}  // namespace

PERFCAST_VECTORISED void run_image(const Op& op, const Program& program, Memory& memory,
                                   RegisterFile& registers, const ActiveLanes& lanes) {
    if (op.code == Opcode::texel_store) {
        lanes.mask.for_each([&](unsigned lane) { texel_store(op, program, memory, registers, lane); });
        return;
    }
    const Operand first = registers[op.in[0]];
    if (op.code == Opcode::image_query && first.is_uniform()) {
        registers.set(op.result,
                      answer(static_cast<frontend::ImageQuery>(op.detail), memory.image_at(first[0])));
        return;
    }
    Word* result = registers.overwrite(op.result);
    lanes.mask.for_each([&](unsigned lane) {
        switch (op.code) {
        case Opcode::texel_address:
            result[lane] = Sample(op, op.detail != 0, memory, registers, lane).address();
            break;
        case Opcode::texel_load: result[lane] = texel_load(op, program, memory, registers, lane); break;
        default:
            result[lane] = answer(static_cast<frontend::ImageQuery>(op.detail), memory.image_at(first[lane]));
        }
    });
}

}  // namespace perfcast::emulate
