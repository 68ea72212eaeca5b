// A built kernel with its buffers: checks that a launch stays within them, and times it.
#pragma once

#include "data/measure/opencl/device_argument.hpp"
#include "data/measure/reach_record.hpp"
#include "data/store/row.hpp"

namespace perfcast::data::measure {

class LoadedKernel {
public:
    /// Throws `Skip` where the driver cannot build it. Without `to_measure`, only the checker is built.
    LoadedKernel(Driver& driver, StoredKernel kernel, bool to_measure);
    LoadedKernel(const LoadedKernel&) = delete;
    LoadedKernel& operator=(const LoadedKernel&) = delete;
    ~LoadedKernel() = default;

    /// The answers to the requests of these names.
    Json trace(const Json& request);
    Json measure(const Json& request);

private:
    void prepare(const store::PlannedLaunch& launch, const std::filesystem::path& root);
    void pass_arguments(cl::Kernel& kernel) const;
    std::vector<ReachRecord> run_checker(bool only_overruns);
    bool check(store::PlannedLaunch& launch, const std::filesystem::path& root);
    bool grow(store::PlannedLaunch& launch, const std::vector<ReachRecord>& reach) const;
    double run(Cache cache);

    Driver* driver_;
    StoredKernel stored_;
    cl::Kernel kernel_;
    cl::Kernel checker_;
    std::string why_unchecked_ = "it has no instrumented form";
    cl::Buffer spare_;
    bool has_run_ = false;
    std::vector<DeviceArgument> arguments_;
    cl::NDRange global_;
    cl::NDRange local_;
    cl::NDRange offset_;
};

}  // namespace perfcast::data::measure
