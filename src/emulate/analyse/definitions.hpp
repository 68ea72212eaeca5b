// Where each register of a program gets its value, while each is still written only once.
#pragma once

#include <vector>

#include "emulate/program.hpp"

namespace perfcast::emulate {

struct Definition {
    const Op* op = nullptr;
    const Input* input = nullptr;
    std::vector<Reg> incoming;  ///< of a phi, in block order, so a loop's own comes last
    Index block = 0;

    [[nodiscard]] bool is_phi() const { return !incoming.empty(); }
    [[nodiscard]] std::optional<Word> constant() const {
        if (input == nullptr || input->kind != Input::Kind::constant) return std::nullopt;
        return input->value;
    }
    [[nodiscard]] bool is_in(const Loop& loop) const { return input == nullptr && loop.contains(block); }
};

/// By register. They point into `program`.
using Definitions = std::vector<Definition>;
Definitions find_definitions(const Program& program);

/// How soon the result of `op` repeats as its operand grows. A few samples meet every phase of a short
/// period.
enum class Period : std::uint8_t { none, short_one, long_one };
Period period_of(const Op& op, const Definitions& definitions);

/// Visits each register that `roots` depend on once, roots included. `visit` returns whether to go on behind
/// it.
template <typename Visit>
void walk_back(const Definitions& definitions, std::vector<Reg> roots, Visit visit) {
    std::vector<bool> seen(definitions.size());
    while (!roots.empty()) {
        const Reg reg = roots.back();
        roots.pop_back();
        if (seen[reg]) continue;
        seen[reg] = true;
        if (!visit(reg)) continue;
        const Definition& definition = definitions[reg];
        roots.insert(roots.end(), definition.incoming.begin(), definition.incoming.end());
        if (definition.op != nullptr)
            for_each_input(*definition.op, [&](Reg input) { roots.push_back(input); });
    }
}

}  // namespace perfcast::emulate
