// Predictions as one web page, which needs no other file and has no script. The source is shown where the
// predictions were made with `Extras::lines`.
#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "perfcast/capture.hpp"
#include "perfcast/study.hpp"
#include "perfcast/survey.hpp"

namespace perfcast {

/// One launch, on one device or several.
std::string html_report(std::span<const Prediction> predictions);
std::string html_report(std::span<const Comparison> comparisons);
std::string html_report(std::span<const SurveyedKernel> kernels);
std::string html_report(const Study& study);
std::string html_report(std::span<const ProgramPrediction> programs);

/// Replaces `file` in one step. It refuses to replace one that is not a web page.
void write_page(const std::string& page, const std::filesystem::path& file);

}  // namespace perfcast
