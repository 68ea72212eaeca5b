// Coarse-grained shared virtual memory. The host's side has the GPU's own addresses, so that pointers within
// it hold.
#include <sys/mman.h>

#include "capture/driver/memory.hpp"

namespace perfcast::driver {
namespace {

constexpr std::uint64_t page = 4096;

/// By the address that the program has.
std::map<std::uint64_t, std::shared_ptr<Memory>>& shared_allocations() {
    static auto* const allocations = new std::map<std::uint64_t, std::shared_ptr<Memory>>;
    return *allocations;
}

/// It has no memory object where `pointer` is the host's own.
Side side_at(const void* pointer, std::uint64_t size) {
    const Place place = at(pointer);
    const auto after = shared_allocations().upper_bound(place.address);
    if (after == shared_allocations().begin()) return {.place = place};
    const std::shared_ptr<Memory>& memory = std::prev(after)->second;
    if (place.address >= memory->address + memory->size) return {.place = place};
    require(size <= memory->address + memory->size - place.address);
    return {memory, place};
}

Side shared_side(const void* pointer, std::uint64_t size) {
    Side side = side_at(pointer, size);
    require(side.memory != nullptr);
    return side;
}

void* allocate_shared(cl_context context, cl_svm_mem_flags flags, std::size_t size, cl_uint alignment) {
    require(size > 0 && alignment <= page && (flags & CL_MEM_SVM_FINE_GRAIN_BUFFER) == 0);
    // Whole pages, wherever the allocation starts.
    const std::uint64_t length = (size + page - 1) / page * page;
    const auto memory = std::make_shared<Memory>(context, flags, length + page, nullptr);
    void* start = std::bit_cast<void*>((memory->address + page - 1) / page * page);
    void* pages =
        mmap(start, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    require(pages != MAP_FAILED);
    memory->shadow = {pages, [length](void* own) { munmap(own, length); }};
    require(pages == start);
    shared_allocations()[at(start).address] = memory;
    return start;
}

void free_shared(cl_context /*context*/, void* pointer) {
    shared_allocations().erase(at(pointer).address);
}

Command free_later(cl_uint count, void** pointers,
                   void(CL_CALLBACK* release)(cl_command_queue, cl_uint, void**, void*), void* /*data*/) {
    if (release != nullptr)
        refuse(CL_INVALID_VALUE, "clEnqueueSVMFree has a callback, which the stand-in GPU cannot take");
    return {CL_COMMAND_SVM_FREE, [all = std::vector(pointers, pointers + count)] {
                for (void* pointer : all) free_shared(nullptr, pointer);
            }};
}

Command copy_shared(cl_bool is_blocking, void* to, const void* from, std::size_t size) {
    const Side target = side_at(to, size);
    const Side source = side_at(from, size);
    if (target.memory || source.memory)
        return transfer(CL_COMMAND_SVM_MEMCPY, target, source, {size, 1, 1}, is_blocking);
    return {CL_COMMAND_SVM_MEMCPY, [=] { std::memmove(to, from, size); }, is_blocking != CL_FALSE};
}

Command fill_shared(void* to, const void* pattern, std::size_t length, std::size_t size) {
    return fill(CL_COMMAND_SVM_MEMFILL, shared_side(to, size), pattern, length, size);
}

Command map_shared(cl_bool is_blocking, cl_map_flags flags, void* pointer, std::size_t size) {
    const auto [memory, place] = shared_side(pointer, size);
    return map(CL_COMMAND_SVM_MAP, memory,
               {.host = place, .device = place, .extent = {size, 1, 1}, .flags = flags}, is_blocking);
}

Command unmap_shared(void* pointer) {
    return unmap(CL_COMMAND_SVM_UNMAP, shared_side(pointer, 0).memory, pointer);
}

Command migrate_shared(cl_uint /*count*/, const void** /*pointers*/, const std::size_t* /*sizes*/,
                       cl_mem_migration_flags /*flags*/) {
    return {.type = CL_COMMAND_SVM_MIGRATE_MEM};
}

}  // namespace

void add_shared_memory_calls(cl_icd_dispatch& table) {
    table.clSVMAlloc = [](cl_context context, cl_svm_mem_flags flags, std::size_t size, cl_uint alignment) {
        return entry<allocate_shared>(context, flags, size, alignment, nullptr);
    };
    table.clSVMFree = [](cl_context context, void* pointer) { entry<free_shared>(context, pointer); };
    table.clEnqueueSVMFree = entry<free_later>;
    table.clEnqueueSVMMemcpy = entry<copy_shared>;
    table.clEnqueueSVMMemFill = entry<fill_shared>;
    table.clEnqueueSVMMap = entry<map_shared>;
    table.clEnqueueSVMUnmap = entry<unmap_shared>;
    table.clEnqueueSVMMigrateMem = entry<migrate_shared>;
}

}  // namespace perfcast::driver
