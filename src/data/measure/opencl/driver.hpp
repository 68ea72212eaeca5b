// One device of an OpenCL driver, as a worker process holds it.
#pragma once

#include "data/measure/opencl/bindings.hpp"
#include "perfcast/measure.hpp"

namespace perfcast::data::measure {

/// Loads the driver of `vendor_file`, an .icd file or a library. A process can load drivers only once.
std::vector<cl::Device> load_driver(const std::string& vendor_file);

/// "clCreateBuffer gave CL_INVALID_VALUE".
std::string explain(const cl::Error& error);

class Driver {
public:
    explicit Driver(const cl::Device& device);

    [[nodiscard]] const cl::Device& device() const { return device_; }
    [[nodiscard]] const cl::Context& context() const { return context_; }
    [[nodiscard]] const cl::CommandQueue& queue() const { return queue_; }

    [[nodiscard]] OpenClDevice describe() const;
    [[nodiscard]] bool is_cpu() const {
        return (device_.getInfo<CL_DEVICE_TYPE>() & CL_DEVICE_TYPE_CPU) != 0;
    }
    [[nodiscard]] bool has_extension(std::string_view name) const;
    /// It cannot where its cache or its temporary folder is full, whatever the kernel.
    [[nodiscard]] bool can_compile() const;

    /// Throws `Skip` with the compiler's first error.
    [[nodiscard]] cl::Program build(const std::string& code, const std::string& options = "") const;
    [[nodiscard]] cl::Kernel kernel(const std::string& code, const std::string& name,
                                    std::vector<std::string> options) const;

    /// Runs a kernel to its end. Returns the microseconds between its events.
    [[nodiscard]] double time(const cl::Kernel& kernel, const cl::NDRange& global, const cl::NDRange& local,
                              const cl::NDRange& offset = cl::NullRange) const;

    /// Pushes everything else out of the caches.
    void flush_caches();

private:
    cl::Device device_;
    cl::Context context_;
    cl::CommandQueue queue_;
    cl::Kernel flusher_;
    cl::Buffer flushed_;
};

}  // namespace perfcast::data::measure
