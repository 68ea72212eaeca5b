// One run of Clang, from source to unoptimised IR.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "frontend/module.hpp"
#include "perfcast/signature.hpp"

namespace perfcast::frontend {

struct ClangResult {
    std::shared_ptr<Module> module = std::make_shared<Module>();
    std::vector<Signature> kernels;
    std::vector<SourceFile> headers;
    unsigned error_count = 0;
    std::string first_error;  ///< with its place, its line of source and advice
};

ClangResult run_clang(const Source& source, const std::vector<std::string>& arguments);

}  // namespace perfcast::frontend
