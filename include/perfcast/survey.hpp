// Every kernel of a file, or of the files in a folder.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "perfcast/predict.hpp"
#include "perfcast/report.hpp"

namespace perfcast {

struct SurveyedKernel {
    std::string file;
    std::string kernel;  ///< empty where the file itself is refused
    std::string device;  ///< as it was asked for
    Outcome outcome;
};

/// Predicts each kernel of `launch`'s source on each of `devices`, in the order of the source. The source may
/// be one folder. A kernel gets those of the launch's arguments that it has. It forks, as `predict_isolated`
/// does.
std::vector<SurveyedKernel> survey(const Launch& launch, const std::vector<std::string>& devices = {},
                                   const WorkerOptions& options = {});

/// The prediction, or the error with its file and kernel.
Json to_json(const SurveyedKernel& kernel);

/// A row for each, and what was assumed.
std::string survey_report(std::span<const SurveyedKernel> kernels, const ReportStyle& style = {});

}  // namespace perfcast
