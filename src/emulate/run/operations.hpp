// What each operation does to the registers of a work-group.
#pragma once

#include "emulate/run/lanes.hpp"
#include "emulate/run/memory.hpp"

namespace perfcast::emulate {

/// Inactive lanes near active ones get results too. Nothing reads those, and no operation traps.
void run_pure(const Op& op, RegisterFile& registers, const ActiveLanes& lanes);

void run_memory(const Op& op, const Program& program, Memory& memory, RegisterFile& registers,
                const ActiveLanes& lanes);
/// Returns how many lanes changed their word.
unsigned run_swap(const Op& op, const Program& program, Memory& memory, RegisterFile& registers,
                  const ActiveLanes& lanes);
void run_image(const Op& op, const Program& program, Memory& memory, RegisterFile& registers,
               const ActiveLanes& lanes);
void run_cross_lane(const Op& op, unsigned warp_size, RegisterFile& registers, const ActiveLanes& lanes);

Word combine(frontend::Combine how, unsigned bits, Word left, Word right);

}  // namespace perfcast::emulate
