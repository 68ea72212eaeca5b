// The macros that each vendor's OpenCL driver defines.
#pragma once

#include <string>
#include <vector>

#include "perfcast/device.hpp"
#include "perfcast/source.hpp"

namespace clang {
class CompilerInstance;
}

namespace perfcast::frontend {

/// For Clang. Every extension is enabled, so that a source which uses one without asking still compiles.
std::vector<std::string> driver_arguments(const Target& target);

/// ROCm 6's compiler defines these in every language, and Clang does not.
std::vector<std::string> wavefront_macros(const Target& target);

/// The extensions, and the features of OpenCL C, that the driver has.
std::vector<std::string> driver_features(const Target& target);

/// Hides from the source the macros that those arguments name as absent from the driver.
void hide_absent_macros(clang::CompilerInstance& clang, const Source& source);

}  // namespace perfcast::frontend
