#include "data/measure/opencl/device_argument.hpp"

#include "launch/buffer_contents.hpp"
#include "launch/sampler_flags.hpp"
#include "support/worker_pool.hpp"

namespace perfcast::data::measure {
namespace {

using Kind = Parameter::Kind;

constexpr std::uint64_t staging_bytes = 4U << 20U;

DataType channel_of(const Argument& image) {
    const ScalarType scalar = image.fill.type.value_or(ScalarType());
    return {.size = scalar.bytes, .scalar = scalar};
}

cl::Sampler make_sampler(const cl::Context& context, Word flags) {
    return {context, (flags & sampler::normalized_coordinates) != 0 ? cl_bool{CL_TRUE} : cl_bool{CL_FALSE},
            static_cast<cl_addressing_mode>(CL_ADDRESS_NONE + ((flags & sampler::address_mask) >> 1U)),
            (flags & sampler::filter_nearest) != 0 ? cl_filter_mode{CL_FILTER_NEAREST}
                                                   : cl_filter_mode{CL_FILTER_LINEAR}};
}

}  // namespace

void DeviceArgument::prepare(Argument argument) {
    const bool has_same_contents = argument.fill == argument_.fill && argument.bytes == argument_.bytes &&
                                   argument.image.channel_type == argument_.image.channel_type;
    const bool has_same_size = argument.size_bytes == argument_.size_bytes &&
                               argument.image == argument_.image && !argument.address && !argument_.address;
    argument_ = std::move(argument);
    if (parameter_->kind == Kind::sampler)
        sampler_ = make_sampler(driver_->context(), read_bytes(argument_.bytes.data(), 4));
    if (parameter_->kind != Kind::buffer && parameter_->kind != Kind::image) return;

    if (!has_same_size) {
        buffer_ = {};
        image_ = {};
    }
    const std::uint64_t needed = std::max<std::uint64_t>(bytes(), 1);
    if (!has_same_contents || needed > original_bytes_) {
        // A kernel's launches come in rising sizes, and making up contents takes longer than most of them.
        const std::uint64_t roomy = std::min<std::uint64_t>(
            original_bytes_ * 3 / 2, driver_->device().getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>());
        make_original(parameter_->kind == Kind::image ? channel_of(argument_) : parameter_->type,
                      has_same_contents ? std::max(needed, roomy) : needed);
    }
    if (parameter_->kind == Kind::buffer && buffer_() == nullptr && argument_.address != 0)
        buffer_ = cl::Buffer(driver_->context(), CL_MEM_READ_WRITE, needed);
    if (parameter_->kind == Kind::image && image_() == nullptr) make_image();
}

void DeviceArgument::make_original(const DataType& element, std::uint64_t bytes) {
    original_ = {};
    original_bytes_ = 0;
    original_ = cl::Buffer(driver_->context(), CL_MEM_READ_WRITE, bytes);
    const BufferContents contents(index_, element, argument_);
    std::vector<std::byte> staging(std::min(bytes, staging_bytes));
    for (std::uint64_t offset = 0; offset < bytes; offset += staging.size()) {
        const auto piece = std::span(staging).first(std::min(staging.size(), bytes - offset));
        WorkerPool::heartbeat();
        contents.read(offset, piece);
        driver_->queue().enqueueWriteBuffer(original_, CL_TRUE, offset, piece.size(), piece.data());
    }
    original_bytes_ = bytes;
}

void DeviceArgument::make_image() {
    const auto [width, height, depth] = argument_.image.size;
    const cl::ImageFormat format(argument_.image.channel_order, argument_.image.channel_type);
    const cl::Context& context = driver_->context();
    const std::string& type = parameter_->type.name;
    constexpr cl_mem_flags flags = CL_MEM_READ_WRITE;
    if (type.starts_with("image1d_buffer")) {
        buffer_ = cl::Buffer(context, flags, bytes());
        image_ = cl::Image1DBuffer(context, flags, format, width, buffer_);
    } else if (type.starts_with("image1d_array")) {
        image_ = cl::Image1DArray(context, flags, format, height, width, 0);
    } else if (type.starts_with("image2d_array")) {
        image_ = cl::Image2DArray(context, flags, format, depth, width, height, 0, 0);
    } else if (type.starts_with("image1d")) {
        image_ = cl::Image1D(context, flags, format, width);
    } else if (type.starts_with("image2d")) {
        image_ = cl::Image2D(context, flags, format, width, height);
    } else {
        image_ = cl::Image3D(context, flags, format, width, height, depth);
    }
}

void DeviceArgument::reset() const {
    if (buffer_() != nullptr) {
        if (bytes() > 0) driver_->queue().enqueueCopyBuffer(original_, buffer_, 0, 0, bytes());
    } else if (image_() != nullptr) {
        constexpr std::array<std::size_t, 3> origin{};
        const cl_int status =
            clEnqueueCopyBufferToImage(driver_->queue()(), original_(), image_(), 0, origin.data(),
                                       argument_.image.size.data(), 0, nullptr, nullptr);
        if (status != CL_SUCCESS) throw cl::Error(status, "clEnqueueCopyBufferToImage");
    }
}

void DeviceArgument::pass_to(cl::Kernel& kernel) const {
    const auto position = static_cast<cl_uint>(index_);
    switch (parameter_->kind) {
    case Kind::value: kernel.setArg(position, argument_.bytes.size(), argument_.bytes.data()); break;
    case Kind::buffer: kernel.setArg(position, buffer_); break;
    case Kind::local: kernel.setArg(position, cl::Local(std::max<std::uint64_t>(bytes(), 1))); break;
    case Kind::image: kernel.setArg(position, image_); break;
    case Kind::sampler: kernel.setArg(position, sampler_); break;
    }
}

void overlap_buffers(const Driver& driver, std::vector<DeviceArgument>& arguments) {
    std::multimap<std::uint64_t, DeviceArgument*> placed;
    for (DeviceArgument& each : arguments) {
        if (const std::uint64_t address = each.argument_.address.value_or(0); address != 0)
            placed.emplace(address, &each);
    }
    for (auto first = placed.begin(); first != placed.end();) {
        const std::uint64_t start = first->first;
        std::uint64_t end = start + 1;
        auto next = first;
        for (; next != placed.end() && next->first < end; ++next)
            end = std::max(end, next->first + next->second->bytes());
        cl::Buffer whole(driver.context(), CL_MEM_READ_WRITE, end - start);
        for (; first != next; ++first) {
            const cl_buffer_region part{first->first - start,
                                        std::max<std::uint64_t>(first->second->bytes(), 1)};
            first->second->buffer_ =
                part.size == end - start
                    ? whole
                    : whole.createSubBuffer(CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION, &part);
        }
    }
}

}  // namespace perfcast::data::measure
