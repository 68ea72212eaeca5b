// Families that were named apart, but belong together.
#pragma once

#include <map>
#include <span>
#include <string>

namespace perfcast::dataset {

/// `names` has the family of each of `texts`. Maps each name to the least that near-duplicates link it with.
std::map<std::string, std::string> join_families(std::span<const std::string> names,
                                                 std::span<const std::string> texts);

}  // namespace perfcast::dataset
