// Follows values forward from group ids and from memory.
#include "emulate/analyse/definitions.hpp"
#include "emulate/analyse/passes.hpp"

namespace perfcast::emulate {
namespace {

class SourceTracer {
public:
    explicit SourceTracer(Program& program)
        : program_(&program),
          definitions_(find_definitions(program)),
          registers_(program.register_bits.size()) {
        for (const Input& input : program.inputs) {
            const bool is_group_id =
                input.query == frontend::Query::global_id || input.query == frontend::Query::group_id;
            if (input.kind == Input::Kind::query && is_group_id)
                registers_[input.reg].group_ids = static_cast<std::uint8_t>(1U << input.index);
            registers_[input.reg].other_lanes =
                input.kind == Input::Kind::query &&
                (input.query == frontend::Query::global_id || input.query == frontend::Query::local_id);
        }
        for (const Object& object : program.objects) {
            const bool has_data = object.parameter && !object.size && object.space != AddressSpace::local;
            contents_.push_back({.buffers = has_data ? Sources::bit_of(*object.parameter) : 0,
                                 .memory = true,
                                 .other_lanes = object.space == AddressSpace::private_});
        }
        contents_.back().unnamed = true;
    }

    std::vector<Sources> run() {
        while (grew_) {
            grew_ = false;
            for (const Block& block : program_->blocks) {
                for (const Op& op : block.ops) follow(op);
                for (const Edge& edge : block.edges) {
                    for (const Move& move : edge.moves)
                        grew_ |= registers_[move.to].merge(registers_[move.from]);
                }
            }
        }
        return std::move(registers_);
    }

private:
    void follow(const Op& op) {
        Sources sources{.unknown = op.code == Opcode::opaque || op.code == Opcode::unmodelled};
        for_each_input(op, [&](Reg reg) { sources.merge(registers_[reg]); });
        if (period_of(op, definitions_) != Period::none && !sources.memory)
            program_->wrapping_ids |= sources.group_ids;
        sources.other_lanes |= op.code == Opcode::atomic || op.code == Opcode::compare_and_swap ||
                               (op.code >= Opcode::shuffle && op.code <= Opcode::collective);
        if (reads_memory(op.code) || writes_memory(op.code)) {
            const Site& site = program_->sites[op.detail];
            for (const Index object : site.objects) {
                if (writes_memory(op.code)) grew_ |= contents_[object].merge(sources);
                if (reads_memory(op.code)) sources.merge(contents_[object]);
            }
            sources.other_groups |= site.is_volatile;
        }
        if (op.result != no_reg) grew_ |= registers_[op.result].merge(sources);
    }

    Program* program_;
    Definitions definitions_;
    std::vector<Sources> registers_;
    std::vector<Sources> contents_;  ///< by object
    bool grew_ = true;
};

}  // namespace

std::vector<Sources> trace_sources(Program& program) {
    std::vector<Sources> sources = SourceTracer(program).run();
    for (Block& block : program.blocks) {
        if (block.condition != no_reg) program.branch_sources.merge(sources[block.condition]);
        for (Op& op : block.ops) {
            op.varies = op.result == no_reg || sources[op.result].other_lanes;
            if (writes_memory(op.code) && op.code != Opcode::texel_store) {
                Object& object = program.objects[program.sites[op.detail].objects.front()];
                const Sources& value = sources[op.in[op.code == Opcode::compare_and_swap ? 2 : 1]];
                object.is_relinked |=
                    object.parameter && (value.buffers & Sources::bit_of(*object.parameter)) != 0;
            }
            if (op.code != Opcode::access) continue;
            program.sites[op.detail].address_sources = sources[op.in[0]];
        }
    }
    return sources;
}

}  // namespace perfcast::emulate
