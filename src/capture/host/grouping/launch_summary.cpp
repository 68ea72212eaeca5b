#include "capture/host/grouping/launch_summary.hpp"

#include <set>

#include "capture/host/grouping/keys.hpp"
#include "emulate/analyse/definitions.hpp"
#include "emulate/run/operations.hpp"

namespace perfcast::host {
namespace {

using emulate::Input;
using emulate::Op;
using emulate::Opcode;
using emulate::Reg;
using frontend::Combine;
using frontend::Query;

/// Sizes and bounds count to 3%. Offsets and strides count by their magnitude and their alignment.
constexpr unsigned bound_bits = 6;
constexpr unsigned offset_bits = 3;
constexpr Word widest_alignment = 32;
constexpr std::uint64_t shared_granule = 128;
/// Up to this size, data that may bound a loop counts as the same only where it is.
constexpr std::size_t most_exact_bytes = 64 << 10U;

bool is_id(const Input& input) {
    return input.kind == Input::Kind::query && input.query <= Query::group_id;
}

bool is_comparison(const Op& op) {
    return op.code == Opcode::compare || op.code == Opcode::float_compare;
}

bool multiplies(const Op& op) {
    return op.code == Opcode::multiply || op.code == Opcode::multiply_add;
}

/// Whether the results of two work-items bound those of the work-items between them.
bool keeps_order(const Op& op) {
    return op.code <= Opcode::multiply_add || op.code == Opcode::bit_or || op.code == Opcode::shift_left ||
           op.code == Opcode::truncate || op.code == Opcode::sign_extend || op.code == Opcode::combine ||
           op.code == Opcode::fused_multiply_add || op.code >= Opcode::float_to_float;
}

bool takes_reals(const Op& op) {
    const auto how = static_cast<Combine>(op.detail);
    if (op.code == Opcode::combine) return how >= Combine::float_add && how <= Combine::float_max;
    return (op.code >= Opcode::fused_multiply_add && op.code <= Opcode::float_to_float) ||
           op.code == Opcode::float_to_signed || op.code == Opcode::float_to_unsigned;
}

/// For the first work-item and for the last.
std::array<Word, 2> answers_to(const Input& query, const NdRange& range) {
    const Word global = range.global[query.index];
    const Word local = range.local[query.index];
    const Word groups = range.groups()[query.index];
    switch (query.query) {
    case Query::global_id: return {0, global - 1};
    case Query::local_id: return {0, local - 1};
    case Query::group_id: return {0, groups - 1};
    case Query::global_size: return {global, global};
    case Query::group_count: return {groups, groups};
    case Query::dimensions: return {range.dimensions, range.dimensions};
    case Query::global_offset: return {range.offset[query.index], range.offset[query.index]};
    default: return {local, local};
    }
}

Word word_at(std::span<const std::byte> bytes, Word offset, unsigned bits) {
    if (offset >= bytes.size()) return 0;
    const auto size = static_cast<unsigned>(std::min<Word>((bits + 7) / 8, bytes.size() - offset));
    return read_bytes(&bytes[offset], size) & low_bits(bits);
}

}  // namespace

LaunchSummaries::LaunchSummaries(const emulate::Program& program)
    : program_(&program), registers_(program.register_bits.size()), values_(program.register_bits.size(), 2) {
    find_variations();
    find_uses();
}

LaunchSummaries::Variation LaunchSummaries::variation_of(const Op& op) const {
    Variation variation = Variation::none;
    for_each_input(op, [&](Reg reg) { variation = std::max(variation, registers_[reg].variation); });
    if (is_pure(op.code))
        return variation == Variation::none || keeps_order(op) ? variation
                                                               : std::max(variation, Variation::irregular);
    if (op.code != Opcode::load || variation != Variation::none) return Variation::with_data;
    const AddressSpace space = program_->sites[op.detail].space;
    return space == AddressSpace::global || space == AddressSpace::constant ? Variation::none
                                                                            : Variation::with_data;
}

void LaunchSummaries::find_variations() {
    for (const Input& input : program_->inputs) {
        if (is_id(input)) registers_[input.reg].variation = Variation::with_ids;
    }
    std::set<Reg> constants;
    const auto use = [&](Reg reg) {
        if (registers_[reg].variation == Variation::none) constants.insert(reg);
    };
    for (const emulate::Block& block : program_->blocks) {
        for (const Op& op : block.ops) {
            if (op.code == Opcode::barrier) continue;
            const Variation variation = variation_of(op);
            if (op.result != emulate::no_reg) registers_[op.result].variation = variation;
            if (variation != Variation::none) for_each_input(op, use);
            if (variation != Variation::with_data || reads_memory(op.code)) ops_.push_back(op);
        }
        if (block.condition != emulate::no_reg) use(block.condition);
        for (const emulate::Edge& edge : block.edges) {
            for (const emulate::Move& move : edge.moves) {
                use(move.from);
                // A phi takes its first value, which is the one that a loop starts with.
                Variation& phi = registers_[move.to].variation;
                if (phi != Variation::none) continue;
                phi = std::max(registers_[move.from].variation, Variation::with_iterations);
                ops_.push_back(
                    {.result = move.to,
                     .in = {move.from, emulate::no_reg, emulate::no_reg, emulate::no_reg, emulate::no_reg}});
            }
        }
    }
    constants_.assign(constants.begin(), constants.end());
}

void LaunchSummaries::find_uses() {
    std::vector<Reg> conditions;
    std::vector<Reg> addresses;
    std::vector<Reg> reals;
    for (const emulate::Block& block : program_->blocks) {
        if (block.condition != emulate::no_reg) conditions.push_back(block.condition);
        for (const Op& op : block.ops) {
            if (op.code == Opcode::access) addresses.push_back(op.in[0]);
            // The slice keeps only the stores that a branch or an address depends on.
            if (writes_memory(op.code)) conditions.push_back(op.in[1]);
            if (writes_memory(op.code) && program_->sites[op.detail].element.is_floating())
                reals.push_back(op.in[1]);
            if (takes_reals(op)) for_each_input(op, [&](Reg reg) { reals.push_back(reg); });
            if (multiplies(op)) registers_[op.in[0]].is_stride = registers_[op.in[1]].is_stride = true;
        }
    }
    const emulate::Definitions definitions = emulate::find_definitions(*program_);
    walk_back(definitions, conditions, [&](Reg reg) { return registers_[reg].reaches_branch = true; });
    walk_back(definitions, addresses, [&](Reg reg) { return registers_[reg].reaches_address = true; });
    walk_back(definitions, reals, [&](Reg reg) {
        registers_[reg].is_real = program_->register_bits[reg] >= 16;
        const Op* op = definitions[reg].op;
        return op == nullptr || op->code == Opcode::copy || op->code == Opcode::select;
    });
}

void LaunchSummaries::set_inputs(const BoundLaunch& launch) {
    const std::vector<Argument>& arguments = launch.invocation.arguments;
    for (const Input& input : program_->inputs) {
        if (input.kind == Input::Kind::parameter) {
            values_.set(input.reg, word_at(arguments[input.index].bytes, input.value, input.bits));
        } else if (input.kind == Input::Kind::constant) {
            const auto object = std::ranges::find(program_->objects, input.value, &emulate::Object::base);
            const bool is_pointer = object != program_->objects.end() && object->parameter;
            values_.set(input.reg, is_pointer ? arguments[*object->parameter].address.value_or(input.value)
                                              : input.value);
        } else {
            const std::array<Word, 2> answers = answers_to(input, launch.invocation.range);
            values_.set(input.reg, answers[0]);
            if (is_id(input)) values_.modify(input.reg)[1] = answers[1];
        }
    }
}

std::vector<LaunchSummaries::Region> LaunchSummaries::regions_of(const BoundLaunch& launch) const {
    std::vector<Region> regions;
    const auto add = [&](emulate::Index object, const AllocationPointer& allocation) {
        if (!allocation->uncertainty.empty()) return;
        regions.push_back({.object = object,
                           .base = allocation->address,
                           .bytes = {allocation->data(), allocation->size},
                           .allocation = allocation.get()});
    };
    for (emulate::Index i = 0; i < program_->objects.size(); ++i) {
        const emulate::Object& object = program_->objects[i];
        if (!object.affects_control) continue;
        if (i + 1 == program_->objects.size()) {
            for (const AllocationPointer& allocation : launch.reachable) add(i, allocation);
        } else if (object.parameter && launch.allocations[*object.parameter]) {
            add(i, launch.allocations[*object.parameter]);
        } else {
            const std::vector<std::byte>& bytes =
                object.parameter ? launch.invocation.arguments[*object.parameter].bytes : object.initial;
            if (!bytes.empty()) regions.push_back({.object = i, .base = object.base, .bytes = bytes});
        }
    }
    return regions;
}

void LaunchSummaries::add_load(const Op& op, const std::vector<Region>& regions, std::string& summary) {
    const emulate::Site& site = program_->sites[op.detail];
    const Variation variation =
        op.code == Opcode::texel_load ? Variation::with_data : registers_[op.in[0]].variation;
    const Word displacement = site.displacement + static_cast<Word>(op.offset);
    const Word first = values_[op.in[0]][0] + displacement;
    const Word last = values_[op.in[0]][1] + displacement;
    values_.set(op.result, 0);
    for (const Region& region : regions) {
        if (std::ranges::find(site.objects, region.object) == site.objects.end()) continue;
        std::span<const std::byte> bytes = region.bytes;
        if (variation <= Variation::with_ids) {
            // A guard may keep the work-items at either end from reading.
            const auto within = [&](Word address) {
                return std::clamp<std::int64_t>(static_cast<std::int64_t>(address - region.base), 0,
                                                std::ssize(bytes));
            };
            const std::int64_t start = within(std::min(first, last));
            bytes = bytes.subspan(start, within(std::max(first, last) + ((op.bits + 7U) / 8)) - start);
            if (bytes.empty()) continue;
            values_.set(op.result, word_at(bytes, 0, op.bits));
            if (registers_[op.result].variation == Variation::none) continue;
        } else if (variation != Variation::with_data && registers_[op.result].reaches_branch) {
            // Which part it reads is not known, so it is the same only from the same start.
            append(summary, first - region.base);
        }
        // Only a loop lets one value among many decide the time.
        const bool may_loop = !program_->loops.empty();
        if (may_loop && bytes.size() <= most_exact_bytes) {
            append(summary, hash_of(bytes));
            continue;
        }
        const Word changes = region.allocation != nullptr ? region.allocation->changes : hash_of(bytes);
        append(summary, may_loop ? data_.of_all(bytes, site.element, changes)
                                 : DataSummaries::of_sample(bytes, site.element));
    }
}

double LaunchSummaries::number_in(Reg reg, bool is_real) const {
    const unsigned bits = program_->register_bits[reg];
    return is_real ? to_double(values_[reg][0], bits)
                   : static_cast<double>(sign_extend(values_[reg][0], bits));
}

std::string LaunchSummaries::of(const BoundLaunch& launch) {
    const Invocation& invocation = launch.invocation;
    std::string summary;
    append(summary, invocation.range.local);
    for (const Word count : invocation.range.groups())
        append(summary, bin_of(static_cast<double>(count), bound_bits));
    append(summary, (invocation.shared_bytes + shared_granule - 1) / shared_granule);
    for (const Argument& argument : invocation.arguments) {
        if (argument.image != ImageShape()) append(summary, argument.image);
    }

    set_inputs(launch);
    const std::vector<Region> regions = regions_of(launch);
    const emulate::ActiveLanes lanes(emulate::LaneMask::first(2));
    for (const Op& op : ops_) {
        if (!is_pure(op.code)) {
            add_load(op, regions, summary);
            continue;
        }
        run_pure(op, values_, lanes);
        if (!is_comparison(op) || registers_[op.result].variation == Variation::none ||
            std::max(registers_[op.in[0]].variation, registers_[op.in[1]].variation) >= Variation::irregular)
            continue;
        // How far a counter or an id has to go.
        const bool is_real = op.code == Opcode::float_compare;
        append(summary, bin_of(number_in(op.in[0], is_real) - number_in(op.in[1], is_real), bound_bits));
    }
    for (const Reg reg : constants_) {
        const Register& use = registers_[reg];
        const bool is_offset = use.reaches_address && !use.reaches_branch;
        append(summary, bin_of(number_in(reg, use.is_real), is_offset ? offset_bits : bound_bits));
        if (is_offset || (use.reaches_address && use.is_stride))
            summary += static_cast<char>(std::countr_zero(values_[reg][0] | widest_alignment));
    }
    return summary;
}

}  // namespace perfcast::host
