#include "emulate/run/memory.hpp"

#include <cstring>

#include "emulate/address_map.hpp"
#include "emulate/run/operations.hpp"

namespace perfcast::emulate {
namespace {

/// More than any device gives a group.
constexpr std::uint64_t most_local_bytes = 1U << 20U;

Word read_bytes(const std::byte* place, unsigned bytes) {
    Word value = 0;
    if (bytes == 4) {
        std::memcpy(&value, place, 4);  // A constant size spares the common case a call.
    } else {
        std::memcpy(&value, place, bytes);
    }
    return value;
}

bool is_flat(const Object& object) {
    return object.space == AddressSpace::local || object.space == AddressSpace::private_;
}

}  // namespace

Memory::Memory(const Program& program, const Invocation& invocation)
    : contents_(program.objects.size()), group_size_(invocation.range.group_size()) {
    for (std::size_t i = 0; i < contents_.size(); ++i) {
        const Object& object = program.objects[i];
        Contents& contents = contents_[i];
        contents.object = &object;
        contents.given = &object.initial;
        if (!object.parameter) continue;
        contents.argument = &invocation.arguments[*object.parameter];
        contents.given = &contents.argument->bytes;
        contents.element = &program.signature.parameters[*object.parameter].type;
        contents.scalar =
            contents.argument->fill.type ? contents.argument->fill.type : sole_scalar(*contents.element);
        contents.seed = scramble(*object.parameter + 1);
    }
}

void Memory::reset() {
    for (Contents& contents : contents_) contents.stored.clear();
}

Word Memory::made_up(const Contents& contents, ScalarType type, Word offset) {
    constexpr double default_integer_limit = 100;
    const Fill& fill = contents.argument->fill;
    const unsigned bits = type.bytes * 8U;
    double value = fill.min.value_or(0);
    if (fill.kind == Fill::Kind::iota) {
        const std::int64_t index =
            static_cast<std::int64_t>(offset) /
            static_cast<std::int64_t>(contents.scalar ? type.bytes : contents.element->size);
        value += fill.step * static_cast<double>(index);
    } else if (fill.kind == Fill::Kind::random) {
        const double unit =
            static_cast<double>(static_cast<std::int64_t>(scramble(contents.seed + offset) >> 11U)) * 0x1p-53;
        const double top = fill.max.value_or(value + (type.is_floating() ? 1 : default_integer_limit));
        value += type.is_floating() ? unit * (top - value)
                                    : static_cast<double>(saturate(unit * (top - value + 1), 64, false));
    }
    return type.is_floating() ? from_double(value, bits) : saturate(value, 64, value < 0) & low_bits(bits);
}

Word Memory::original(const Contents& contents, Word offset, unsigned bytes) {
    const std::size_t given = contents.given->size();
    if (offset < given && bytes <= given - offset) return read_bytes(contents.given->data() + offset, bytes);
    if (contents.argument == nullptr) return 0;
    if (offset >= given && contents.scalar && contents.scalar->bytes == bytes && (offset & (bytes - 1)) == 0)
        return made_up(contents, *contents.scalar, offset);

    Word value = 0;
    for (unsigned done = 0; done < bytes;) {
        const Word at = offset + done;
        const Word within = at % (contents.scalar ? contents.scalar->bytes : contents.element->size);
        const auto slot =
            contents.scalar ? ScalarSlot{.type = *contents.scalar} : scalar_at(*contents.element, within);
        if (at < given || !slot) {
            value |= (at < given ? static_cast<Word>((*contents.given)[at]) : 0) << (8 * done++);
            continue;
        }
        const auto skipped = static_cast<unsigned>(within - slot->offset);
        value |= (made_up(contents, slot->type, at - skipped) >> (8 * skipped)) << (8 * done);
        done += slot->type.bytes - skipped;
    }
    return value & low_bits(8 * bytes);
}

std::byte* Memory::flat_place(Contents& contents, Word offset, unsigned bytes, unsigned lane) const {
    const bool is_private = contents.object->space == AddressSpace::private_;
    const std::uint64_t size = is_private ? contents.object->size.value_or(0) : most_local_bytes;
    if (offset >= size || bytes > size - offset) return nullptr;
    if (contents.flat.data() == nullptr)
        contents.flat = LazyArray<std::byte>(size * (is_private ? group_size_ : 1));
    return contents.flat.data() + (is_private ? lane * size : 0) + offset;
}

Word Memory::load(Index object, Word address, unsigned bytes, unsigned lane) {
    Contents& contents = contents_[object];
    const Word offset = address - contents.object->base;
    if (is_flat(*contents.object)) {
        const std::byte* place = flat_place(contents, offset, bytes, lane);
        return place != nullptr ? read_bytes(place, bytes) : 0;
    }
    if (contents.stored.empty()) return original(contents, offset, bytes);
    const unsigned fits = std::min(bytes, page_bytes - static_cast<unsigned>(offset % page_bytes));
    const auto page = contents.stored.find(offset / page_bytes);
    const Word low = page == contents.stored.end() ? original(contents, offset, fits)
                                                   : read_bytes(&page->second[offset % page_bytes], fits);
    return fits == bytes ? low : low | (load(object, address + fits, bytes - fits, lane) << (8 * fits));
}

void Memory::store(Index object, Word address, unsigned bytes, unsigned lane, Word value) {
    Contents& contents = contents_[object];
    const Word offset = address - contents.object->base;
    if (is_flat(*contents.object)) {
        if (std::byte* place = flat_place(contents, offset, bytes, lane)) std::memcpy(place, &value, bytes);
        return;
    }
    const auto [page, is_new] = contents.stored.try_emplace(offset / page_bytes);
    const unsigned piece = contents.scalar ? contents.scalar->bytes : 8;
    for (unsigned at = 0; is_new && at < page_bytes; at += piece) {
        const Word word = original(contents, (page->first * page_bytes) + at, piece);
        std::memcpy(&page->second[at], &word, piece);
    }
    const unsigned fits = std::min(bytes, page_bytes - static_cast<unsigned>(offset % page_bytes));
    std::memcpy(&page->second[offset % page_bytes], &value, fits);
    if (fits < bytes) store(object, address + fits, bytes - fits, lane, value >> (8 * fits));
}

const ImageShape& Memory::image_at(Word address) const {
    static const ImageShape none;
    const Word object = (address >> wide_region_bits) - 1;
    return object < contents_.size() && contents_[object].argument != nullptr
               ? contents_[object].argument->image
               : none;
}

void run_memory(const Op& op, const Program& program, Memory& memory, RegisterFile& registers,
                const ActiveLanes& lanes) {
    const Site& site = program.sites[op.detail];
    const unsigned bytes = (op.bits + 7U) / 8;
    const Operand base = registers[op.in[0]];
    const auto address = [&, displacement = site.displacement + static_cast<Word>(op.offset)](unsigned lane) {
        return base[lane] + displacement;
    };
    const auto load = [&](unsigned lane) {
        return memory.load(object_at(program, site, address(lane)), address(lane), bytes, lane) &
               low_bits(op.bits);
    };
    const auto store = [&](unsigned lane, Word value) {
        memory.store(object_at(program, site, address(lane)), address(lane), bytes, lane, value);
    };

    if (op.code == Opcode::load && base.is_uniform() &&
        program.objects[object_at(program, site, address(0))].space != AddressSpace::private_) {
        registers.set(op.result, load(0));
        return;
    }
    if (op.code == Opcode::store) {
        lanes.mask.for_each([&, value = registers[op.in[1]]](unsigned lane) { store(lane, value[lane]); });
        return;
    }
    Word* result = registers.overwrite(op.result);
    lanes.mask.for_each([&](unsigned lane) {
        result[lane] = load(lane);
        if (op.code == Opcode::atomic)
            store(lane, combine(site.combine, op.bits, result[lane], registers[op.in[1]][lane]));
        if (op.code == Opcode::compare_and_swap && result[lane] == registers[op.in[1]][lane])
            store(lane, registers[op.in[2]][lane]);
    });
}

}  // namespace perfcast::emulate
