// The programs that an executable builds, compiles and links.
#pragma once

#include <deque>

#include "capture/host/gpu.hpp"
#include "capture/wire.hpp"

namespace perfcast::host::opencl {

/// The executable's clock stands still while this lives.
class Compiling {
public:
    Compiling() { Gpu::Access()->journal().board().is_running = false; }
    ~Compiling() { Gpu::Access()->journal().board().is_running = true; }
    Compiling(const Compiling&) = delete;
    Compiling& operator=(const Compiling&) = delete;
};

class Programs {
public:
    /// Headers that come as text are written within `folder`.
    explicit Programs(std::filesystem::path folder) : folder_(std::move(folder)) {}

    /// A program that does not compile is a reply too, with its log.
    Json build(const Json& request);

    /// The one that `request` names, compiled.
    LoadedKernel& kernel(const Json& request, bool has_offset);

private:
    struct Program {
        Source source;  ///< one file that includes no other
        std::string build_options;
        std::array<std::optional<frontend::Unit>, 2> units;  ///< by whether launches have an offset
        std::map<std::pair<std::size_t, bool>, LoadedKernel> kernels;
    };

    Source source_of(const Json& request);
    /// Returns its number, which the same source has again.
    std::size_t add(Source source, const std::string& build_options);

    std::filesystem::path folder_;
    std::deque<Program> programs_;
    std::size_t header_folders_ = 0;
};

}  // namespace perfcast::host::opencl
