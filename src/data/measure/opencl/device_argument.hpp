// One parameter's value on the device, kept from one launch to the next.
#pragma once

#include "data/measure/opencl/driver.hpp"
#include "perfcast/invocation.hpp"

namespace perfcast::data::measure {

class DeviceArgument {
public:
    DeviceArgument(const Driver& driver, std::size_t index, const Parameter& parameter)
        : driver_(&driver), index_(index), parameter_(&parameter) {}

    /// Makes only what the last launch did not leave. The contents are not in place until `reset`.
    void prepare(Argument argument);
    /// Puts the launch's first contents back.
    void reset() const;
    void pass_to(cl::Kernel& kernel) const;

    [[nodiscard]] const Parameter& parameter() const { return *parameter_; }
    /// Of a buffer or a `local` argument.
    [[nodiscard]] std::uint64_t bytes() const { return argument_.size_bytes.value_or(0); }

    friend void overlap_buffers(const Driver& driver, std::vector<DeviceArgument>& arguments);

private:
    void make_original(const DataType& element, std::uint64_t bytes);
    void make_image();

    const Driver* driver_;
    std::size_t index_;
    const Parameter* parameter_;
    Argument argument_;
    cl::Buffer original_;  ///< the first contents, perhaps of a longer buffer
    std::uint64_t original_bytes_ = 0;
    cl::Buffer buffer_;  ///< of exactly the launch's size, so that memory checkers see overruns
    cl::Memory image_;
    cl::Sampler sampler_;
};

/// Once all are prepared: makes the buffers whose addresses overlap parts of one.
void overlap_buffers(const Driver& driver, std::vector<DeviceArgument>& arguments);

}  // namespace perfcast::data::measure
