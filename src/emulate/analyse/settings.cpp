#include "emulate/analyse/settings.hpp"

namespace perfcast::emulate {

std::map<Reg, ScalarId> fixed_loads(const Program& program, const Polynomials& polynomials) {
    constexpr double furthest = 4096;
    std::map<Reg, ScalarId> loads;
    for (const Block& block : program.blocks) {
        for (const Op& op : block.ops) {
            if (op.code != Opcode::load) continue;
            const Site& site = program.sites[op.detail];
            const Object& object = program.objects[site.objects.front()];
            const Polynomial& address = polynomials[op.in[0]];
            if (site.objects.size() > 1 || !object.parameter || address.size() != 1 ||
                !address.begin()->first.empty())
                continue;
            const double offset = address.begin()->second - static_cast<double>(object.base) +
                                  static_cast<double>(static_cast<std::int64_t>(site.displacement)) +
                                  op.offset;
            if (offset >= 0 && offset < furthest)
                loads.emplace(op.result, ScalarId(*object.parameter, static_cast<std::uint64_t>(offset)));
        }
    }
    return loads;
}

std::set<Index> settings_buffers(const Program& program) {
    const Definitions definitions = find_definitions(program);
    const auto fixed = fixed_loads(
        program, Polynomials(program, definitions, {}, [](Reg /*symbol*/) { return std::nullopt; }));
    std::set<Index> buffers;
    for (const auto& [reg, scalar] : fixed) buffers.insert(scalar.first);
    const auto drop = [&](const Site& site, bool even_structs) {
        for (const Index object : site.objects) {
            const std::optional<Index> parameter = program.objects[object].parameter;
            if (parameter && (even_structs ||
                              program.signature.parameters[*parameter].type.shape != DataType::Shape::record))
                buffers.erase(*parameter);
        }
    };
    for (const Site& site : program.sites) {
        if (site.kind != AccessKind::load) drop(site, /*even_structs=*/true);
    }
    for (const Block& block : program.blocks) {
        for (const Op& op : block.ops) {
            if (op.code == Opcode::load && !fixed.contains(op.result))
                drop(program.sites[op.detail], /*even_structs=*/false);
        }
    }
    std::erase_if(buffers, [&](Index index) {
        return program.signature.parameters[index].kind != Parameter::Kind::buffer;
    });
    return buffers;
}

}  // namespace perfcast::emulate
