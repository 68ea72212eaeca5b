#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace perfcast {

/// What a term of the time is called in a sentence.
inline std::string_view describe_term(std::string_view term) {
    constexpr auto names = std::to_array<std::pair<std::string_view, std::string_view>>({
        {"dram_bandwidth", "DRAM bandwidth"},
        {"l2_bandwidth", "L2 bandwidth"},
        {"l1_bandwidth", "L1 bandwidth"},
        {"shared_memory", "shared memory"},
        {"load_store", "load/store units"},
        {"issue", "instruction issue"},
        {"fp32", "FP32 arithmetic"},
        {"fp64", "FP64 arithmetic"},
        {"fp16", "FP16 arithmetic"},
        {"integer", "integer arithmetic"},
        {"special_function", "special functions"},
        {"group_dispatch", "work-group dispatch"},
        {"launch_overhead", "launch overhead"},
    });
    const auto* found = std::ranges::find(names, term, [](const auto& name) { return name.first; });
    return found == names.end() ? term : found->second;
}

}  // namespace perfcast
