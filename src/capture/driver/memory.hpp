// Buffers, images and samplers. Their bytes are in perfcast-host, and a map is a copy of them.
#pragma once

#include "capture/driver/queues.hpp"

namespace perfcast::driver {

struct Image {
    cl_image_format format{};
    std::uint64_t texel_bytes = 0;
    Extent sides{1, 1, 1};  ///< an array's layers are its last side
    Place host;             ///< of the program's own texels, where it uses them

    [[nodiscard]] Json format_json() const {
        return {format.image_channel_order, format.image_channel_data_type, texel_bytes};
    }
};

/// A part of a memory object, in the host's memory.
struct Mapping {
    Place host;
    Place device;
    Extent extent{};
    cl_map_flags flags = 0;
    std::shared_ptr<void> storage;  ///< unless it is the program's own
};

struct Memory : Object<Memory, _cl_mem, CL_INVALID_MEM_OBJECT> {
    /// New bytes on the GPU.
    Memory(cl_context owner, cl_mem_flags given, std::uint64_t bytes, void* host);
    /// Some of another's.
    Memory(std::shared_ptr<Memory> whole, cl_mem_flags given, std::uint64_t start, std::uint64_t bytes);
    ~Memory();
    Memory(const Memory&) = delete;
    Memory& operator=(const Memory&) = delete;

    std::shared_ptr<Context> context;
    std::shared_ptr<Memory> parent;
    cl_mem_object_type type = CL_MEM_OBJECT_BUFFER;
    cl_mem_flags flags;
    std::uint64_t address = 0;
    std::uint64_t size;
    void* host_pointer = nullptr;
    std::optional<Image> image;
    std::multimap<void*, Mapping> mappings;
    /// Programs copy a buffer to and from its own map, as pinned memory, so a map stays in place.
    std::shared_ptr<void> shadow;
};

struct Sampler : Object<Sampler, _cl_sampler, CL_INVALID_SAMPLER> {
    explicit Sampler(cl_context owner) : context(Context::of(owner)) {}

    std::shared_ptr<Context> context;
    cl_bool is_normalized = CL_TRUE;
    cl_addressing_mode addressing = CL_ADDRESS_CLAMP;
    cl_filter_mode filter = CL_FILTER_NEAREST;
    std::vector<cl_sampler_properties> properties;
};

/// Rows of a memory object, which stays alive meanwhile. Without one, they are the host's.
struct Side {
    std::shared_ptr<Memory> memory;
    Place place;
};

/// Bytes of a buffer.
Side bytes_of(cl_mem handle, std::uint64_t offset, std::uint64_t size);

Command transfer(cl_command_type type, const Side& to, const Side& from, const Extent& extent,
                 cl_bool is_blocking);

/// Zeros that take no memory until they are used.
std::shared_ptr<void> reserve_pages(std::uint64_t size);

/// Notes `mapping`, and fills it if that is needed.
Command map(cl_command_type type, const std::shared_ptr<Memory>& memory, const Mapping& mapping,
            cl_bool is_blocking);
Command unmap(cl_command_type type, const std::shared_ptr<Memory>& memory, void* host);

Command fill(cl_command_type type, const Side& side, const void* pattern, std::size_t length,
             std::size_t size);

}  // namespace perfcast::driver
