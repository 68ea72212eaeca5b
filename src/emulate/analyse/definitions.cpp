#include "emulate/analyse/definitions.hpp"

namespace perfcast::emulate {

Definitions find_definitions(const Program& program) {
    Definitions definitions(program.register_bits.size());
    for (const Input& input : program.inputs) definitions[input.reg].input = &input;
    for (Index index = 0; index < program.blocks.size(); ++index) {
        const Block& block = program.blocks[index];
        for (const Op& op : block.ops) {
            if (op.result != no_reg) definitions[op.result] = {.op = &op, .block = index};
        }
        for (const Edge& edge : block.edges) {
            for (const Move& move : edge.moves) {
                definitions[move.to].incoming.push_back(move.from);
                definitions[move.to].block = edge.target;
            }
        }
    }
    return definitions;
}

Period period_of(const Op& op, const Definitions& definitions) {
    constexpr Word longest_short = 16;
    const bool is_remainder = op.code == Opcode::unsigned_remainder || op.code == Opcode::signed_remainder;
    const bool is_mask = (op.code == Opcode::bit_and || op.code == Opcode::bit_xor) && op.bits > 1;
    if (op.code == Opcode::truncate && op.bits < 32) return Period::long_one;
    if (!is_remainder && !is_mask) return Period::none;
    const auto constant = definitions[op.in[1]].constant();
    // A mask that keeps the high bits only aligns or narrows.
    if (is_mask && constant && (*constant >> 31U) != 0) return Period::none;
    return constant && *constant <= longest_short ? Period::short_one : Period::long_one;
}

}  // namespace perfcast::emulate
