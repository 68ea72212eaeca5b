// Marks the comparisons whose flips the sampler should look for.
#include <algorithm>

#include "emulate/analyse/definitions.hpp"
#include "emulate/analyse/passes.hpp"

namespace perfcast::emulate {

void add_landmarks(Program& program, const std::vector<Sources>& sources) {
    const Definitions definitions = find_definitions(program);
    std::vector<Reg> conditions;
    for (const Block& block : program.blocks) {
        const auto leads_back = [&](const Edge& edge) { return &program.blocks[edge.target] <= &block; };
        if (block.condition != no_reg && std::ranges::none_of(block.edges, leads_back))
            conditions.push_back(block.condition);
    }
    std::vector<std::pair<Index, Op>> landmarks;
    walk_back(definitions, conditions, [&](Reg reg) {
        const Op* op = definitions[reg].op;
        if (op == nullptr || op->code != Opcode::compare) return op != nullptr && op->bits == 1;
        if (!sources[reg].memory && op->bits > 1) {
            const auto number = static_cast<std::uint32_t>(landmarks.size());
            landmarks.emplace_back(
                definitions[reg].block,
                Op{.code = Opcode::landmark, .bits = op->bits, .detail = number, .in = op->in});
        }
        return false;
    });
    for (const auto& [block, op] : landmarks) program.blocks[block].ops.push_back(op);
}

}  // namespace perfcast::emulate
