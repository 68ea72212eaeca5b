// The command line that Clang gets for an OpenCL source and a target.
#pragma once

#include <string>
#include <vector>

#include "perfcast/device.hpp"
#include "perfcast/diagnostic.hpp"
#include "perfcast/source.hpp"

namespace perfcast::frontend {

/// The folder, in the virtual file system alone, that holds the main file and Clang's own headers.
inline constexpr std::string_view virtual_folder = "/<perfcast>";

struct ClangArguments {
    std::vector<std::string> arguments;     ///< for cc1, without the input
    std::vector<std::string> user_options;  ///< a word each
    bool names_version = false;             ///< the user gave -cl-std
    bool is_cxx = false;                    ///< C++ for OpenCL
    bool optimise = true;
    unsigned max_registers = 0;
    Diagnostics warnings;
};

std::string triple_of(const Target& target);

/// Refuses an option that is not an OpenCL build option, so that none can load a plug-in or write a file.
ClangArguments clang_arguments(const Source& source, const Target& target);

}  // namespace perfcast::frontend
