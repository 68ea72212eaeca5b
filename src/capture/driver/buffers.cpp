// Buffers, and what all memory objects share.
#include <sys/mman.h>

#include "capture/driver/memory.hpp"

namespace perfcast::driver {
namespace {

constexpr cl_mem_flags access_flags = CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY;
constexpr cl_mem_flags pointer_flags = CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR;

cl_mem make_buffer(cl_context context, cl_mem_flags flags, std::size_t size, void* host) {
    require(size > 0, CL_INVALID_BUFFER_SIZE);
    const auto buffer = std::make_shared<Memory>(context, flags, size, host);
    if (host != nullptr) upload({.address = buffer->address}, at(host), {size, 1, 1});
    return buffer->share();
}

cl_mem buffer_with_properties(cl_context context, const cl_mem_properties* properties, cl_mem_flags flags,
                              std::size_t size, void* host) {
    require(properties == nullptr || *properties == 0, CL_INVALID_PROPERTY);
    return make_buffer(context, flags, size, host);
}

cl_mem make_sub_buffer(cl_mem handle, cl_mem_flags flags, cl_buffer_create_type type,
                       const void* description) {
    require(type == CL_BUFFER_CREATE_TYPE_REGION && description != nullptr);
    const auto& [origin, size] = *static_cast<const cl_buffer_region*>(description);
    const Side whole = bytes_of(handle, origin, size);
    require(!whole.memory->parent, CL_INVALID_MEM_OBJECT);
    require(size > 0, CL_INVALID_BUFFER_SIZE);
    require(origin % (device_value<cl_uint>(CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8) == 0,
            CL_MISALIGNED_SUB_BUFFER_OFFSET);
    return std::make_shared<Memory>(whole.memory, flags, origin, size)->share();
}

Info memory_info(cl_mem handle, cl_mem_info name) {
    const auto memory = Memory::of(handle);
    switch (name) {
    case CL_MEM_TYPE: return memory->type;
    case CL_MEM_FLAGS: return memory->flags;
    case CL_MEM_SIZE: return memory->size;
    case CL_MEM_HOST_PTR: return memory->host_pointer;
    case CL_MEM_MAP_COUNT: return static_cast<cl_uint>(memory->mappings.size());
    case CL_MEM_REFERENCE_COUNT: return memory->references();
    case CL_MEM_CONTEXT: return memory->context->handle();
    case CL_MEM_ASSOCIATED_MEMOBJECT: return memory->parent ? memory->parent->handle() : nullptr;
    case CL_MEM_OFFSET: return memory->parent ? memory->address - memory->parent->address : 0;
    case CL_MEM_USES_SVM_POINTER: return cl_bool{CL_FALSE};
    case CL_MEM_PROPERTIES: return Octets();
    default: throw Failure();
    }
}

Command read_buffer(cl_mem buffer, cl_bool is_blocking, std::size_t offset, std::size_t size, void* to) {
    return transfer(CL_COMMAND_READ_BUFFER, {.place = at(to)}, bytes_of(buffer, offset, size), {size, 1, 1},
                    is_blocking);
}

Command write_buffer(cl_mem buffer, cl_bool is_blocking, std::size_t offset, std::size_t size,
                     const void* from) {
    return transfer(CL_COMMAND_WRITE_BUFFER, bytes_of(buffer, offset, size), {.place = at(from)},
                    {size, 1, 1}, is_blocking);
}

Command copy_buffer(cl_mem from, cl_mem to, std::size_t from_offset, std::size_t to_offset,
                    std::size_t size) {
    const Side source = bytes_of(from, from_offset, size);
    const Side target = bytes_of(to, to_offset, size);
    require(source.place.address >= target.place.address + size ||
                target.place.address >= source.place.address + size,
            CL_MEM_COPY_OVERLAP);
    return transfer(CL_COMMAND_COPY_BUFFER, target, source, {size, 1, 1}, CL_FALSE);
}

Command fill_buffer(cl_mem buffer, const void* pattern, std::size_t length, std::size_t offset,
                    std::size_t size) {
    return fill(CL_COMMAND_FILL_BUFFER, bytes_of(buffer, offset, size), pattern, length, size);
}

Extent extent_of(const std::size_t* region) {
    require(region != nullptr && region[0] > 0 && region[1] > 0 && region[2] > 0);
    return {region[0], region[1], region[2]};
}

/// Its address is the offset of `origin`. A pitch of zero leaves no gap.
Place rectangle(const std::size_t* origin, const Extent& extent, std::uint64_t row_pitch,
                std::uint64_t slice_pitch) {
    if (row_pitch == 0) row_pitch = extent[0];
    if (slice_pitch == 0) slice_pitch = row_pitch * extent[1];
    require(origin != nullptr && row_pitch >= extent[0] && slice_pitch >= row_pitch * extent[1]);
    return {origin[0] + (origin[1] * row_pitch) + (origin[2] * slice_pitch), row_pitch, slice_pitch};
}

Side rectangle_of(cl_mem buffer, Place place, const Extent& extent) {
    Side side =
        bytes_of(buffer, place.address,
                 extent[0] + ((extent[1] - 1) * place.row_pitch) + ((extent[2] - 1) * place.slice_pitch));
    place.address = side.place.address;
    return {std::move(side.memory), place};
}

/// `Host` is const for a write.
template <typename Host>
Command move_rectangle(cl_mem buffer, cl_bool is_blocking, const std::size_t* origin,
                       const std::size_t* host_origin, const std::size_t* region, std::size_t row_pitch,
                       std::size_t slice_pitch, std::size_t host_row_pitch, std::size_t host_slice_pitch,
                       Host* host) {
    const Extent extent = extent_of(region);
    const Side device = rectangle_of(buffer, rectangle(origin, extent, row_pitch, slice_pitch), extent);
    Side own{.place = rectangle(host_origin, extent, host_row_pitch, host_slice_pitch)};
    require(host != nullptr);
    own.place.address += at(host).address;
    return std::is_const_v<Host> ? transfer(CL_COMMAND_WRITE_BUFFER_RECT, device, own, extent, is_blocking)
                                 : transfer(CL_COMMAND_READ_BUFFER_RECT, own, device, extent, is_blocking);
}

Command copy_rectangle(cl_mem from, cl_mem to, const std::size_t* from_origin, const std::size_t* to_origin,
                       const std::size_t* region, std::size_t from_row_pitch, std::size_t from_slice_pitch,
                       std::size_t to_row_pitch, std::size_t to_slice_pitch) {
    const Extent extent = extent_of(region);
    return transfer(
        CL_COMMAND_COPY_BUFFER_RECT,
        rectangle_of(to, rectangle(to_origin, extent, to_row_pitch, to_slice_pitch), extent),
        rectangle_of(from, rectangle(from_origin, extent, from_row_pitch, from_slice_pitch), extent), extent,
        CL_FALSE);
}

void* map_buffer(cl_command_queue queue, cl_mem buffer, cl_bool is_blocking, cl_map_flags flags,
                 std::size_t offset, std::size_t size, cl_uint count, const cl_event* awaited,
                 cl_event* event) {
    const auto [memory, place] = bytes_of(buffer, offset, size);
    if (memory->host_pointer == nullptr && !memory->shadow) memory->shadow = reserve_pages(memory->size);
    void* host =
        static_cast<std::byte*>(memory->shadow ? memory->shadow.get() : memory->host_pointer) + offset;
    const Mapping mapping{.host = at(host), .device = place, .extent = {size, 1, 1}, .flags = flags};
    enqueue(queue, map(CL_COMMAND_MAP_BUFFER, memory, mapping, is_blocking), count, awaited, event);
    return host;
}

Command unmap_object(cl_mem handle, void* host) {
    return unmap(CL_COMMAND_UNMAP_MEM_OBJECT, Memory::of(handle), host);
}

Command migrate(cl_uint count, const cl_mem* handles, cl_mem_migration_flags /*flags*/) {
    require(count > 0 && handles != nullptr);
    std::for_each_n(handles, count, Memory::of);
    return {.type = CL_COMMAND_MIGRATE_MEM_OBJECTS};
}

}  // namespace

Memory::Memory(cl_context owner, cl_mem_flags given, std::uint64_t bytes, void* host)
    : context(Context::of(owner)),
      flags((given & access_flags) == 0 ? given | CL_MEM_READ_WRITE : given),
      size(bytes),
      host_pointer((given & CL_MEM_USE_HOST_PTR) != 0 ? host : nullptr) {
    require(std::has_single_bit(flags & access_flags) && (flags & pointer_flags) != pointer_flags);
    require((host != nullptr) == ((flags & pointer_flags) != 0), CL_INVALID_HOST_PTR);
    // NVIDIA's driver takes larger buffers than it reports, and programs rely on that.
    require(size <= device_value<cl_ulong>(CL_DEVICE_GLOBAL_MEM_SIZE), CL_INVALID_BUFFER_SIZE);
    address = ask({{"do", "allocate"}, {"size", size}})["address"];
}

Memory::Memory(std::shared_ptr<Memory> whole, cl_mem_flags given, std::uint64_t start, std::uint64_t bytes)
    : context(whole->context),
      parent(std::move(whole)),
      flags(given | (parent->flags & ((given & access_flags) == 0 ? ~cl_mem_flags{0} : ~access_flags))),
      address(parent->address + start),
      size(bytes),
      host_pointer(parent->host_pointer != nullptr ? static_cast<std::byte*>(parent->host_pointer) + start
                                                   : nullptr) {}

Memory::~Memory() {
    try {
        if (!parent) ask({{"do", "release"}, {"address", address}});
    } catch (...) {  // NOLINT(bugprone-empty-catch): the GPU is gone, and its memory with it.
    }
}

Side bytes_of(cl_mem handle, std::uint64_t offset, std::uint64_t size) {
    const auto memory = Memory::of(handle);
    require(!memory->image, CL_INVALID_MEM_OBJECT);
    require(offset <= memory->size && size <= memory->size - offset);
    return {memory, {.address = memory->address + offset}};
}

Command transfer(cl_command_type type, const Side& to, const Side& from, const Extent& extent,
                 cl_bool is_blocking) {
    require(to.place.address != 0 && from.place.address != 0);
    const auto work = [=] {
        if (!to.memory) return download(to.place, from.place, extent);
        if (!from.memory) return upload(to.place, from.place, extent);
        ask({{"do", "copy"}, {"to", to.place}, {"from", from.place}, {"extent", extent}});
    };
    return {type, work, is_blocking != CL_FALSE};
}

std::shared_ptr<void> reserve_pages(std::uint64_t size) {
    void* start =
        mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    require(start != MAP_FAILED, CL_MAP_FAILURE);
    return {start, [size](void* pages) { munmap(pages, size); }};
}

Command map(cl_command_type type, const std::shared_ptr<Memory>& memory, const Mapping& mapping,
            cl_bool is_blocking) {
    memory->mappings.emplace(std::bit_cast<void*>(mapping.host.address), mapping);
    const auto work = [memory, mapping] {
        if (mapping.flags != CL_MAP_WRITE_INVALIDATE_REGION)
            download(mapping.host, mapping.device, mapping.extent);
    };
    return {type, work, is_blocking != CL_FALSE};
}

Command unmap(cl_command_type type, const std::shared_ptr<Memory>& memory, void* host) {
    const auto found = memory->mappings.extract(host);
    require(!found.empty());
    return {type, [memory, mapping = found.mapped()] {
                if (mapping.flags != CL_MAP_READ) upload(mapping.device, mapping.host, mapping.extent);
            }};
}

Command fill(cl_command_type type, const Side& side, const void* pattern, std::size_t length,
             std::size_t size) {
    require(pattern != nullptr && std::has_single_bit(length) && side.place.address % length == 0 &&
            size % length == 0);
    return {type, [side, bytes = Info(pattern, length).bytes, size] {
                ask({{"do", "fill"},
                     {"to", side.place},
                     {"extent", {size, 1, 1}},
                     {"pattern", Json::binary(bytes)}});
            }};
}

void add_buffer_calls(cl_icd_dispatch& table) {
    table.clCreateBuffer = entry<make_buffer>;
    table.clCreateBufferWithProperties = entry<buffer_with_properties>;
    table.clCreateSubBuffer = entry<make_sub_buffer>;
    table.clRetainMemObject = entry<Memory::retain>;
    table.clReleaseMemObject = entry<Memory::release>;
    table.clSetMemObjectDestructorCallback = entry<Memory::on_destruction>;
    table.clGetMemObjectInfo = entry<memory_info>;
    table.clEnqueueReadBuffer = entry<read_buffer>;
    table.clEnqueueWriteBuffer = entry<write_buffer>;
    table.clEnqueueCopyBuffer = entry<copy_buffer>;
    table.clEnqueueFillBuffer = entry<fill_buffer>;
    table.clEnqueueReadBufferRect = entry<move_rectangle<void>>;
    table.clEnqueueWriteBufferRect = entry<move_rectangle<const void>>;
    table.clEnqueueCopyBufferRect = entry<copy_rectangle>;
    table.clEnqueueMapBuffer = entry<map_buffer>;
    table.clEnqueueUnmapMemObject = entry<unmap_object>;
    table.clEnqueueMigrateMemObjects = entry<migrate>;
    leave_out(table.clCreatePipe);
    leave_out<CL_INVALID_MEM_OBJECT>(table.clGetPipeInfo);
}

}  // namespace perfcast::driver
