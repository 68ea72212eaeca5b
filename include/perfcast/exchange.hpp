// Data sets in other formats.
#pragma once

#include <cstdint>
#include <filesystem>
#include <iosfwd>
#include <string_view>

#include "perfcast/dataset.hpp"

namespace perfcast {

enum class ExportFormat : std::uint8_t {
    launches,  ///< launch records, each with its source in "code"
    llmperf,
    csv,
};

ExportFormat parse_export_format(std::string_view name);

/// Writes a line for each measured row, or with `Dataset::Part::plan` for each planned launch.
void export_dataset(Dataset& dataset, ExportFormat format, std::ostream& output,
                    Dataset::Part part = Dataset::Part::rows);

/// Adds the rows of a file in LLMPerf's format, or of a folder of them: JSONL, gzipped or not, or Parquet.
/// `device` is the profile that they were measured on, where that is known.
/// A row that cannot be read is an error, and then nothing is added.
void import_llmperf(const std::filesystem::path& input, const std::filesystem::path& folder,
                    std::string_view device = "");

}  // namespace perfcast
