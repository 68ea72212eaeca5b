// What the text reports and the page say alike.
#pragma once

#include <string>

#include "perfcast/study.hpp"
#include "support/layout.hpp"

namespace perfcast::phrases {

/// "1.2 ms", or "at least 1.2 ms" where the work was cut short.
std::string time_of(const Prediction& prediction);

/// How near its peak the unit behind `term` runs, where it has one.
std::string rate_of(const Prediction& prediction, std::string_view term);

/// The terms that are worth showing, the longest first: at most `most` for their size, with DRAM and the main
/// arithmetic.
std::vector<std::pair<std::string, double>> main_terms(const Prediction& prediction, std::size_t most);

/// "bandwidth-bound: 0.17 FP32 FLOPs per DRAM byte, balanced at 20".
std::string roofline_class(const Prediction& prediction);

/// "global size ..., local size ..." or "grid ..., block ...", as its language has it.
std::string sizes_of(const Prediction& prediction);

/// "80% interval ...; global size ...".
std::string launch_of(const Prediction& prediction);

/// "coalesced, about 3.1× faster", or nothing for a finding without a remedy.
std::string advice(const Finding& finding);

/// "8, 9, 10"
std::string lines_of(const Finding& finding);

/// "+12%".
std::string change(double before, double after);
/// "12% slower than the baseline".
std::string verdict(const Comparison& comparison);
/// A heading, then the time, each term that matters and each count that changed.
std::vector<layout::Row> changes(const Comparison& comparison);

/// "16M" for "16777216". Other text stays.
std::string setting_value(const std::string& value);
/// "TS=16 local=8x8".
std::string settings_of(const Choice& choice, const Study& study);

/// A row for each cause: the first choices that have it, and the cause. Constraints come last.
std::vector<layout::Row> invalid_choices(const Study& study, std::size_t device);

/// What warps are doing, and in what percent of their cycles, from the most.
std::vector<std::pair<std::string, double>> main_stalls(const std::map<std::string, double>& stalls_pct,
                                                        std::size_t most);

}  // namespace perfcast::phrases
