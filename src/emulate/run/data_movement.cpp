// Loads, stores and atomics, lane by lane.
#include <atomic>

#include "emulate/run/lane_loops.hpp"
#include "emulate/run/operations.hpp"
#include "support/hash.hpp"

namespace perfcast::emulate {
namespace {

/// Groups on other threads may update the same word.
template <typename Unsigned, typename Update>
Word update_atomically(std::byte* place, Update update) {
    const std::atomic_ref word(*reinterpret_cast<Unsigned*>(place));
    Unsigned old = word.load(std::memory_order_relaxed);
    while (!word.compare_exchange_weak(old, static_cast<Unsigned>(update(old)), std::memory_order_relaxed)) {
    }
    return old;
}

template <typename Update>
Word update_word(Memory& memory, const Site& site, Word address, unsigned bytes, unsigned lane,
                 Update update) {
    std::byte* place = memory.is_shared() && site.space == AddressSpace::global
                           ? memory.window_of(site).place_of(address, bytes, lane)
                           : nullptr;
    if (place != nullptr && std::bit_cast<Word>(place) % bytes == 0) {
        if (bytes == 2) return update_atomically<std::uint16_t>(place, update);
        if (bytes == 4) return update_atomically<std::uint32_t>(place, update);
        if (bytes == 8) return update_atomically<std::uint64_t>(place, update);
    }
    const Word old = memory.load(site, address, bytes, lane);
    if (const Word value = update(old); value != old) {
        memory.store(site, address, bytes, lane, value);
        memory.note_change();
    }
    return old;
}

/// What an atomic adds to its counter, short of wrapping.
Word step_of(frontend::Combine how, Word operand) {
    using frontend::Combine;
    if (how == Combine::add || how == Combine::subtract) return how == Combine::add ? operand : -operand;
    if (how == Combine::wrapping_increment) return 1;
    return how == Combine::wrapping_decrement ? ~Word{0} : 0;
}

template <typename Unsigned>
void move_words(const Op& op, const Window& window, Word start, RegisterFile& registers,
                const ActiveLanes& lanes) {
    const Operand base = registers[op.in[0]];
    const auto place = [=](unsigned lane) {
        return window.data + (base[lane] - start) + (lane * window.lane_stride);
    };
    if (op.code == Opcode::store) {
        lanes.mask.for_each([=, values = registers[op.in[1]]](unsigned lane) {
            const auto word = static_cast<Unsigned>(values[lane]);
            std::memcpy(place(lane), &word, sizeof word);
        });
        return;
    }
    lanes.mask.for_each([=, result = registers.overwrite(op.result)](unsigned lane) {
        Unsigned word = 0;
        std::memcpy(&word, place(lane), sizeof word);
        result[lane] = word;
    });
}

/// A load or a store whose lanes all lie in the site's window needs no other check. Returns whether it is
/// one.
bool move_directly(const Op& op, const Site& site, const Window& window, RegisterFile& registers,
                   const ActiveLanes& lanes) {
    if (window.size == 0 || op.bits < 8 || !std::has_single_bit(op.bits)) return false;
    const Word start = window.base - site.displacement - static_cast<Word>(op.offset);
    const auto [lowest, highest] = extremes_from(registers[op.in[0]], start, lanes);
    if (lowest >= window.size || window.place_of(window.base + highest, op.bits / 8U, 0) == nullptr)
        return false;
    switch (op.bits) {
    case 8: move_words<std::uint8_t>(op, window, start, registers, lanes); break;
    case 16: move_words<std::uint16_t>(op, window, start, registers, lanes); break;
    case 32: move_words<std::uint32_t>(op, window, start, registers, lanes); break;
    default: move_words<std::uint64_t>(op, window, start, registers, lanes);
    }
    return true;
}

}  // namespace

void run_memory(const Op& op, const Program& program, Memory& memory, RegisterFile& registers,
                const ActiveLanes& lanes) {
    const Site& site = program.sites[op.detail];
    const unsigned bytes = (op.bits + 7U) / 8;
    const Operand base = registers[op.in[0]];
    const auto address = [&, displacement = site.displacement + static_cast<Word>(op.offset)](unsigned lane) {
        return base[lane] + displacement;
    };
    const auto load = [&](unsigned lane) {
        return memory.load(site, address(lane), bytes, lane) & low_bits(op.bits);
    };

    if (op.code == Opcode::load && base.is_uniform() &&
        program.objects[memory.object_of(site, address(0))].space != AddressSpace::private_) {
        registers.set(op.result, load(0));
        return;
    }
    const bool is_watched =
        op.code == Opcode::store && program.has_waits && site.space != AddressSpace::private_;
    if (op.code <= Opcode::store && !is_watched &&
        move_directly(op, site, memory.window_of(site), registers, lanes))
        return;
    if (op.code == Opcode::store) {
        lanes.mask.for_each([&, value = registers[op.in[1]]](unsigned lane) {
            if (is_watched && load(lane) != value[lane]) memory.note_change();
            memory.store(site, address(lane), bytes, lane, value[lane]);
        });
        return;
    }
    Word* result = registers.overwrite(op.result);
    if (op.code == Opcode::load) {
        lanes.mask.for_each([&](unsigned lane) { result[lane] = load(lane); });
        return;
    }
    const Operand operand = registers[op.in[1]];
    lanes.mask.for_each([&](unsigned lane) {
        result[lane] = update_word(memory, site, address(lane), bytes, lane, [&](Word old) {
            return combine(site.combine, op.bits, old, operand[lane]);
        });
        if (const Word step = step_of(site.combine, operand[lane]))
            memory.note_addition(site, address(lane), bytes, step);
    });
}

unsigned run_swap(const Op& op, const Program& program, Memory& memory, RegisterFile& registers,
                  const ActiveLanes& lanes) {
    const Site& site = program.sites[op.detail];
    const Operand base = registers[op.in[0]];
    Word* result = registers.overwrite(op.result);
    const Operand expected = registers[op.in[1]];
    const Operand wanted = registers[op.in[2]];
    std::vector<unsigned> order;
    lanes.mask.for_each([&](unsigned lane) { order.push_back(lane); });
    // Tries arrive in no order. In that of the lanes, rising values would each become the maximum in turn.
    if (site.keeps_extreme) std::ranges::sort(order, {}, [](unsigned lane) { return scramble(lane + 1); });
    unsigned changes = 0;
    for (const unsigned lane : order) {
        const Word address = base[lane] + site.displacement + static_cast<Word>(op.offset);
        const Word found = update_word(memory, site, address, (op.bits + 7U) / 8, lane,
                                       [&](Word old) { return old == expected[lane] ? wanted[lane] : old; });
        changes += found == expected[lane] && found != wanted[lane] ? 1 : 0;
        result[lane] = found;
    }
    return changes;
}

}  // namespace perfcast::emulate
