// Source that no longer depends on other files, or on macros.
#pragma once

#include "perfcast/device.hpp"
#include "perfcast/signature.hpp"
#include "perfcast/source.hpp"

namespace perfcast::frontend {

struct Standalone {
    /// One file with its headers written in. Its options are those that a driver should get, with the version
    /// that it needs, and its macros are all in `defines`.
    Source source;
    std::vector<Signature> kernels;
};

/// Throws `Error` for source that does not compile.
Standalone make_standalone(const Source& source, const Target& target = {});

/// Directives that make any driver take the same branches of the source's #ifs as `target` does. Without
/// them, what is timed need not be what was checked.
std::string pin_tested_macros(const Source& source, const Target& target = {});

/// The text with its own macros expanded. OpenCL's stay, since their values differ between drivers.
std::string expand_macros(const Source& source, const Target& target = {});

}  // namespace perfcast::frontend
