#include "emulate/trial.hpp"

#include "emulate/run/interpreter.hpp"
#include "perfcast/error.hpp"

namespace perfcast::emulate {

Trial try_middle_group(const Program& program, const Invocation& invocation) {
    constexpr std::uint64_t step_budget = 20'000;
    Interpreter interpreter(program, invocation, step_budget);
    interpreter.restart(LoopPolicy::sample, 0);
    Size3 middle = invocation.range.groups();
    for (std::uint64_t& side : middle) side /= 2;
    try {
        interpreter.run_group(middle, step_budget);
    } catch (const Error&) {
        return {.steps = interpreter.budget().spent};
    }

    Trial trial{.ends = true, .steps = interpreter.budget().spent};
    bool has_stores = false;
    for (const Site& site : program.sites) {
        const double lanes = interpreter.tally().block(site.block)[Tally::lanes];
        const bool is_result = site.kind != AccessKind::load && site.space != AddressSpace::local &&
                               site.space != AddressSpace::private_;
        has_stores |= is_result;
        trial.stores |= is_result && lanes > 0;
        trial.site_share += lanes > 0 ? 1 / static_cast<double>(program.sites.size()) : 0;
        trial.accesses += lanes;
    }
    trial.stores |= !has_stores;
    return trial;
}

}  // namespace perfcast::emulate
