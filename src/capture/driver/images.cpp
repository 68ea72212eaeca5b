// Images and samplers.
#include "capture/driver/memory.hpp"

namespace perfcast::driver {
namespace {

std::vector<cl_image_format> supported_formats() {
    std::vector<cl_image_format> formats;
    if (device_value<cl_bool>(CL_DEVICE_IMAGE_SUPPORT) == CL_FALSE) return formats;
    for (const Json& format : gpu()["formats"]) formats.push_back({format[0], format[1]});
    return formats;
}

void list_formats(cl_context context, cl_mem_flags /*flags*/, cl_mem_object_type /*type*/, cl_uint room,
                  cl_image_format* list, cl_uint* length) {
    Context::of(context);
    give_list(supported_formats(), room, list, length);
}

std::uint64_t texel_bytes(const cl_image_format& format) {
    for (const Json& known : gpu()["formats"]) {
        if (known[0] == format.image_channel_order && known[1] == format.image_channel_data_type)
            return known[2];
    }
    throw Failure{CL_IMAGE_FORMAT_NOT_SUPPORTED};
}

Extent sides_of(const cl_image_desc& shape) {
    const auto within = [](std::size_t side, cl_device_info limit) {
        require(side > 0 && side <= device_value<std::size_t>(limit), CL_INVALID_IMAGE_SIZE);
        return side;
    };
    const auto width = [&] { return within(shape.image_width, CL_DEVICE_IMAGE2D_MAX_WIDTH); };
    const auto height = [&] { return within(shape.image_height, CL_DEVICE_IMAGE2D_MAX_HEIGHT); };
    const auto layers = [&] { return within(shape.image_array_size, CL_DEVICE_IMAGE_MAX_ARRAY_SIZE); };
    switch (shape.image_type) {
    case CL_MEM_OBJECT_IMAGE1D: return {width(), 1, 1};
    case CL_MEM_OBJECT_IMAGE1D_BUFFER:
        return {within(shape.image_width, CL_DEVICE_IMAGE_MAX_BUFFER_SIZE), 1, 1};
    case CL_MEM_OBJECT_IMAGE1D_ARRAY: return {width(), layers(), 1};
    case CL_MEM_OBJECT_IMAGE2D: return {width(), height(), 1};
    case CL_MEM_OBJECT_IMAGE2D_ARRAY: return {width(), height(), layers()};
    case CL_MEM_OBJECT_IMAGE3D:
        return {width(), height(), within(shape.image_depth, CL_DEVICE_IMAGE3D_MAX_DEPTH)};
    default: throw Failure{CL_INVALID_IMAGE_DESCRIPTOR};
    }
}

/// The layers of an array of rows are a slice's pitch apart.
Place host_rows(cl_mem_object_type type, const void* host, const Extent& extent, std::uint64_t row_pitch,
                std::uint64_t slice_pitch) {
    if (type == CL_MEM_OBJECT_IMAGE1D_ARRAY && slice_pitch > 0) row_pitch = slice_pitch;
    if (row_pitch == 0) row_pitch = extent[0];
    require(row_pitch >= extent[0]);
    return {at(host).address, row_pitch, slice_pitch > 0 ? slice_pitch : row_pitch * extent[1]};
}

cl_mem make_image(cl_context context, cl_mem_flags flags, const cl_image_format* format,
                  const cl_image_desc* shape, void* host) {
    require(device_value<cl_bool>(CL_DEVICE_IMAGE_SUPPORT) != CL_FALSE, CL_INVALID_OPERATION);
    require(format != nullptr, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);
    require(shape != nullptr, CL_INVALID_IMAGE_DESCRIPTOR);
    Image image{.format = *format, .texel_bytes = texel_bytes(*format), .sides = sides_of(*shape)};
    const Extent extent{image.sides[0] * image.texel_bytes, image.sides[1], image.sides[2]};
    const std::uint64_t size = extent[0] * extent[1] * extent[2];
    image.host = host_rows(shape->image_type, host, extent, shape->image_row_pitch, shape->image_slice_pitch);

    std::shared_ptr<Memory> memory;
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-union-access): its two members are the same.
    if (cl_mem buffer = shape->buffer) {
        if (!wire::is_packed(image.host, extent))
            refuse(CL_INVALID_IMAGE_DESCRIPTOR,
                   "an image over a buffer has gaps between its rows, which the stand-in GPU cannot take");
        memory = std::make_shared<Memory>(bytes_of(buffer, 0, size).memory, flags, 0, size);
        image.host.address = at(memory->host_pointer).address;
    } else {
        memory = std::make_shared<Memory>(context, flags, size, host);
        if (host != nullptr) upload(wire::packed(memory->address, extent), image.host, extent);
    }
    memory->type = shape->image_type;
    memory->image = image;
    return memory->share();
}

cl_mem image_with_properties(cl_context context, const cl_mem_properties* properties, cl_mem_flags flags,
                             const cl_image_format* format, const cl_image_desc* shape, void* host) {
    require(properties == nullptr || *properties == 0, CL_INVALID_PROPERTY);
    return make_image(context, flags, format, shape, host);
}

cl_mem make_3d(cl_context context, cl_mem_flags flags, const cl_image_format* format, std::size_t width,
               std::size_t height, std::size_t depth, std::size_t row_pitch, std::size_t slice_pitch,
               void* host) {
    const cl_image_desc shape{CL_MEM_OBJECT_IMAGE3D, width, height, depth, 0, row_pitch,
                              slice_pitch,           0,     0,      {}};
    return make_image(context, flags, format, &shape, host);
}

cl_mem make_2d(cl_context context, cl_mem_flags flags, const cl_image_format* format, std::size_t width,
               std::size_t height, std::size_t row_pitch, void* host) {
    const cl_image_desc shape{CL_MEM_OBJECT_IMAGE2D, width, height, 0, 0, row_pitch, 0, 0, 0, {}};
    return make_image(context, flags, format, &shape, host);
}

Image image_of(cl_mem handle) {
    const auto memory = Memory::of(handle);
    if (!memory->image) throw Failure{CL_INVALID_MEM_OBJECT};
    return *memory->image;
}

Info image_info(cl_mem handle, cl_image_info name) {
    const Image image = image_of(handle);
    const auto memory = Memory::of(handle);
    const auto if_one_of = [&](std::initializer_list<cl_mem_object_type> types, std::size_t value) {
        return std::ranges::count(types, memory->type) > 0 ? value : 0;
    };
    const bool is_rows = memory->type == CL_MEM_OBJECT_IMAGE1D_ARRAY;
    switch (name) {
    case CL_IMAGE_FORMAT: return image.format;
    case CL_IMAGE_ELEMENT_SIZE: return image.texel_bytes;
    case CL_IMAGE_ROW_PITCH: return image.host.row_pitch;
    case CL_IMAGE_SLICE_PITCH:
        return is_rows
                   ? image.host.row_pitch
                   : if_one_of({CL_MEM_OBJECT_IMAGE2D_ARRAY, CL_MEM_OBJECT_IMAGE3D}, image.host.slice_pitch);
    case CL_IMAGE_WIDTH: return image.sides[0];
    case CL_IMAGE_HEIGHT:
        return if_one_of({CL_MEM_OBJECT_IMAGE2D, CL_MEM_OBJECT_IMAGE2D_ARRAY, CL_MEM_OBJECT_IMAGE3D},
                         image.sides[1]);
    case CL_IMAGE_DEPTH: return if_one_of({CL_MEM_OBJECT_IMAGE3D}, image.sides[2]);
    case CL_IMAGE_ARRAY_SIZE:
        return is_rows ? image.sides[1] : if_one_of({CL_MEM_OBJECT_IMAGE2D_ARRAY}, image.sides[2]);
    case CL_IMAGE_BUFFER: return memory->parent ? memory->parent->handle() : nullptr;
    case CL_IMAGE_NUM_MIP_LEVELS:
    case CL_IMAGE_NUM_SAMPLES: return cl_uint{0};
    default: throw Failure();
    }
}

struct Texels : Side {
    Extent extent{};
};

Texels texels_of(cl_mem handle, const std::size_t* origin, const std::size_t* region) {
    const Image image = image_of(handle);
    require(origin != nullptr && region != nullptr);
    for (std::size_t d = 0; d < 3; ++d)
        require(region[d] > 0 && origin[d] <= image.sides.at(d) &&
                region[d] <= image.sides.at(d) - origin[d]);
    const auto memory = Memory::of(handle);
    Place place = wire::packed(memory->address, {image.sides[0] * image.texel_bytes, image.sides[1], 1});
    place.address +=
        (origin[0] * image.texel_bytes) + (origin[1] * place.row_pitch) + (origin[2] * place.slice_pitch);
    return {{memory, place}, {region[0] * image.texel_bytes, region[1], region[2]}};
}

/// `Host` is const for a write.
template <typename Host>
Command move_texels(cl_mem image, cl_bool is_blocking, const std::size_t* origin, const std::size_t* region,
                    std::size_t row_pitch, std::size_t slice_pitch, Host* host) {
    const Texels texels = texels_of(image, origin, region);
    const Side own{.place = host_rows(texels.memory->type, host, texels.extent, row_pitch, slice_pitch)};
    return std::is_const_v<Host> ? transfer(CL_COMMAND_WRITE_IMAGE, texels, own, texels.extent, is_blocking)
                                 : transfer(CL_COMMAND_READ_IMAGE, own, texels, texels.extent, is_blocking);
}

Command copy_image(cl_mem from, cl_mem to, const std::size_t* from_origin, const std::size_t* to_origin,
                   const std::size_t* region) {
    require(image_of(from).format_json() == image_of(to).format_json(), CL_IMAGE_FORMAT_MISMATCH);
    const Texels source = texels_of(from, from_origin, region);
    return transfer(CL_COMMAND_COPY_IMAGE, texels_of(to, to_origin, region), source, source.extent, CL_FALSE);
}

Side packed_in(cl_mem buffer, std::size_t offset, const Extent& extent) {
    const Side side = bytes_of(buffer, offset, extent[0] * extent[1] * extent[2]);
    return {side.memory, wire::packed(side.place.address, extent)};
}

Command image_to_buffer(cl_mem image, cl_mem buffer, const std::size_t* origin, const std::size_t* region,
                        std::size_t offset) {
    const Texels texels = texels_of(image, origin, region);
    return transfer(CL_COMMAND_COPY_IMAGE_TO_BUFFER, packed_in(buffer, offset, texels.extent), texels,
                    texels.extent, CL_FALSE);
}

Command buffer_to_image(cl_mem buffer, cl_mem image, std::size_t offset, const std::size_t* origin,
                        const std::size_t* region) {
    const Texels texels = texels_of(image, origin, region);
    return transfer(CL_COMMAND_COPY_BUFFER_TO_IMAGE, texels, packed_in(buffer, offset, texels.extent),
                    texels.extent, CL_FALSE);
}

Command fill_image(cl_mem image, const void* colour, const std::size_t* origin, const std::size_t* region) {
    require(colour != nullptr);
    const Texels texels = texels_of(image, origin, region);
    const Json request{{"do", "fill"},
                       {"to", texels.place},
                       {"extent", texels.extent},
                       {"pattern", Json::binary(Info(colour, sizeof(cl_float4)).bytes)},
                       {"format", image_of(image).format_json()}};
    return {CL_COMMAND_FILL_IMAGE, [request, held = texels.memory] { ask(request); }};
}

void* map_image(cl_command_queue queue, cl_mem handle, cl_bool is_blocking, cl_map_flags flags,
                const std::size_t* origin, const std::size_t* region, std::size_t* row_pitch,
                std::size_t* slice_pitch, cl_uint count, const cl_event* awaited, cl_event* event) {
    const Texels texels = texels_of(handle, origin, region);
    const Image image = image_of(handle);
    require(row_pitch != nullptr);
    Mapping mapping{.host = image.host, .device = texels.place, .extent = texels.extent, .flags = flags};
    if (texels.memory->host_pointer != nullptr) {
        mapping.host.address += (origin[0] * image.texel_bytes) + (origin[1] * image.host.row_pitch) +
                                (origin[2] * image.host.slice_pitch);
    } else {
        mapping.storage = reserve_pages(texels.extent[0] * texels.extent[1] * texels.extent[2]);
        mapping.host = wire::packed(at(mapping.storage.get()).address, texels.extent);
    }
    *row_pitch = mapping.host.row_pitch;
    if (slice_pitch != nullptr) {
        const cl_mem_object_type type = texels.memory->type;
        const bool has_slices = type == CL_MEM_OBJECT_IMAGE3D || type == CL_MEM_OBJECT_IMAGE2D_ARRAY;
        *slice_pitch = type == CL_MEM_OBJECT_IMAGE1D_ARRAY ? *row_pitch
                       : has_slices                        ? mapping.host.slice_pitch
                                                           : 0;
    }
    enqueue(queue, map(CL_COMMAND_MAP_IMAGE, texels.memory, mapping, is_blocking), count, awaited, event);
    return std::bit_cast<void*>(mapping.host.address);
}

cl_sampler make_sampler(cl_context context, cl_bool is_normalized, cl_addressing_mode addressing,
                        cl_filter_mode filter) {
    require(addressing >= CL_ADDRESS_NONE && addressing <= CL_ADDRESS_MIRRORED_REPEAT &&
            (filter == CL_FILTER_NEAREST || filter == CL_FILTER_LINEAR));
    const auto sampler = std::make_shared<Sampler>(context);
    sampler->is_normalized = is_normalized;
    sampler->addressing = addressing;
    sampler->filter = filter;
    return sampler->share();
}

cl_sampler sampler_with_properties(cl_context context, const cl_sampler_properties* list) {
    const std::vector<cl_sampler_properties> properties = copy_properties(list);
    const auto value_of = [&](cl_sampler_properties name, cl_uint usual) {
        for (std::size_t i = 0; i + 1 < properties.size(); i += 2) {
            if (properties[i] == name) return static_cast<cl_uint>(properties[i + 1]);
        }
        return usual;
    };
    cl_sampler sampler = make_sampler(context, value_of(CL_SAMPLER_NORMALIZED_COORDS, CL_TRUE),
                                      value_of(CL_SAMPLER_ADDRESSING_MODE, CL_ADDRESS_CLAMP),
                                      value_of(CL_SAMPLER_FILTER_MODE, CL_FILTER_NEAREST));
    Sampler::of(sampler)->properties = properties;
    return sampler;
}

Info sampler_info(cl_sampler handle, cl_sampler_info name) {
    const auto sampler = Sampler::of(handle);
    switch (name) {
    case CL_SAMPLER_REFERENCE_COUNT: return sampler->references();
    case CL_SAMPLER_CONTEXT: return sampler->context->handle();
    case CL_SAMPLER_NORMALIZED_COORDS: return sampler->is_normalized;
    case CL_SAMPLER_ADDRESSING_MODE: return sampler->addressing;
    case CL_SAMPLER_FILTER_MODE: return sampler->filter;
    case CL_SAMPLER_PROPERTIES: return sampler->properties;
    default: throw Failure();
    }
}

}  // namespace

void add_image_calls(cl_icd_dispatch& table) {
    table.clGetSupportedImageFormats = entry<list_formats>;
    table.clCreateImage = entry<make_image>;
    table.clCreateImageWithProperties = entry<image_with_properties>;
    table.clCreateImage2D = entry<make_2d>;
    table.clCreateImage3D = entry<make_3d>;
    table.clGetImageInfo = entry<image_info>;
    table.clEnqueueReadImage = entry<move_texels<void>>;
    table.clEnqueueWriteImage = entry<move_texels<const void>>;
    table.clEnqueueCopyImage = entry<copy_image>;
    table.clEnqueueCopyImageToBuffer = entry<image_to_buffer>;
    table.clEnqueueCopyBufferToImage = entry<buffer_to_image>;
    table.clEnqueueFillImage = entry<fill_image>;
    table.clEnqueueMapImage = entry<map_image>;
    table.clCreateSampler = entry<make_sampler>;
    table.clCreateSamplerWithProperties = entry<sampler_with_properties>;
    table.clRetainSampler = entry<Sampler::retain>;
    table.clReleaseSampler = entry<Sampler::release>;
    table.clGetSamplerInfo = entry<sampler_info>;
}

}  // namespace perfcast::driver
