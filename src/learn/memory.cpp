#include "learn/memory.hpp"

#include <fstream>

#include <sys/resource.h>

#include "core/text.hpp"

namespace perfcast::learn {
namespace {

/// The number after `key` in a file of the kernel's, or at its start.
std::optional<double> read_figure(const std::filesystem::path& file, std::string_view key = "") {
    std::ifstream input(file);
    for (std::string word; !key.empty() && input >> word && word != key;) {
    }
    double figure = 0;
    return input >> figure ? std::optional(figure) : std::nullopt;
}

double free_in_control_groups() {
    std::ifstream groups("/proc/self/cgroup");
    std::string line;
    while (std::getline(groups, line) && !line.starts_with("0::/")) {
    }
    double least = HUGE_VAL;
    if (!groups) return least;
    std::filesystem::path folder = "/sys/fs/cgroup";
    for (const auto& part : std::filesystem::path("./" + line.substr(4))) {
        folder /= part;
        if (const auto limit = read_figure(folder / "memory.max"))
            least = std::min(least, *limit - read_figure(folder / "memory.stat", "anon").value_or(0));
    }
    return least;
}

double free_host_bytes() {
    const auto in_bytes = [](const char* file, const char* key) {
        return 1024 * read_figure(file, key).value_or(HUGE_VAL);
    };
    double least =
        std::min(in_bytes("/proc/meminfo", "MemAvailable:") + in_bytes("/proc/meminfo", "SwapFree:"),
                 free_in_control_groups());
    for (const auto& [resource, used] :
         {std::pair(RLIMIT_AS, "VmSize:"), std::pair(RLIMIT_DATA, "VmData:")}) {
        if (rlimit limit{}; getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
            least =
                std::min(least, static_cast<double>(limit.rlim_cur) - in_bytes("/proc/self/status", used));
    }
    return std::max(least, 0.0);
}

}  // namespace

double parameter_bytes(std::span<const ParameterSpec> specs, const Placement& placement) {
    double bytes = 0;
    for (const ParameterSpec& spec : specs)
        bytes +=
            spec.count() * (spec.is_trained ? 16 : static_cast<double>(at::elementSize(placement.compute)));
    return bytes;
}

double activation_bytes(const CodeGenConfig& shape, const Batch& batch, bool recomputes) {
    const auto rows = static_cast<double>(batch.samples.size());
    const auto prefix = static_cast<double>(batch.prefix.size());
    const auto length = static_cast<double>(batch.length());
    const auto width = static_cast<double>(shape.width);
    const auto layers = static_cast<double>(shape.layers);
    const double tokens = prefix + (rows * length);
    // Each row has its own copy of the prefix's keys and values.
    const double block = (tokens * ((9 * width) + (2 * static_cast<double>(shape.inner)))) +
                         (2 * rows * (prefix + length) * width);
    return sizeof(float) * (recomputes ? block + (layers * tokens * width) : layers * block);
}

void require_memory(double bytes, std::string_view advice) {
    if (const double free = free_host_bytes(); bytes > free) {
        refuse(ErrorCode::limit_exceeded, "too little memory: this needs about {}, and {} is free; {}",
               format_bytes(bytes), format_bytes(free), advice);
    }
}

}  // namespace perfcast::learn
