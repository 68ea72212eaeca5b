// Says what an OpenCL source lacks that its host would supply.
#pragma once

#include "frontend/run_clang.hpp"

namespace perfcast::frontend {

/// By its spelling alone.
bool looks_like_macro(const Undeclared& name);

/// Lines to follow the first error of `failed`: the macros that are missing, and the switches that would
/// declare the other names.
std::string explain_missing_names(const Source& source, std::vector<std::string> arguments,
                                  const ClangRun& failed);

/// To follow "defines no kernel".
std::string explain_hidden_kernels(const std::vector<SourceFile>& files);

}  // namespace perfcast::frontend
