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

}  // namespace perfcast::emulate
