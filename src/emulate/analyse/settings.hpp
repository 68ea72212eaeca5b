// Buffers that stand for scalar parameters, as a struct of sizes does.
#pragma once

#include "emulate/analyse/polynomial.hpp"
#include "emulate/analyse/usage.hpp"

namespace perfcast::emulate {

/// The integers that every work-item reads at the same place of a buffer, by the register that gets each.
std::map<Reg, ScalarId> fixed_loads(const Program& program, const Polynomials& polynomials);

/// The buffers that the kernel only reads, and either always at fixed places or as structs.
std::set<Index> settings_buffers(const Program& program);

}  // namespace perfcast::emulate
