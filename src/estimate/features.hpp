// What the analysis found, as numbers for a network. None of them identifies a kernel.
#pragma once

#include "perfcast/device.hpp"
#include "perfcast/prediction.hpp"
#include "perfcast/workload.hpp"

namespace perfcast {

/// Rises when a feature's meaning or the estimate changes enough to mislead a model that was trained before.
inline constexpr int features_version = 1;

/// Counts are for one work-item and in log2, so that they carry over to other sizes.
std::map<std::string, double> find_features(const Workload& workload, const Device& device,
                                            const Prediction& estimate);

}  // namespace perfcast
