#include "capture/host/opencl/launches.hpp"

#include "capture/host/opencl/device_info.hpp"
#include "support/layout.hpp"
#include "support/text.hpp"
#include "timing/scenario.hpp"

namespace perfcast::host::opencl {
namespace {

/// No kernel has so many registers that a group of this size does not fit.
constexpr double always_fitting = 256;

const Resources& resources_of(LoadedKernel& kernel) {
    const Compiling compiling;
    return kernel.resources(Gpu::Access()->device());
}

double most_items(LoadedKernel& kernel) {
    const Gpu::Access gpu;
    const Signature& signature = kernel.declared();
    const double allowed =
        signature.required_local ? gpu->device().max_group_size : largest_group(gpu->device());
    return std::min(allowed, timing::most_threads(resources_of(kernel), gpu->device()));
}

std::uint64_t own_local_bytes(LoadedKernel& kernel) {
    return kernel.code() != nullptr ? kernel.code()->emulator.resources().static_shared_bytes : 0;
}

/// Where the program leaves that to the driver: up to 256 work-items, in whole warps where they divide the
/// launch.
Size3 usual_local(const NdRange& range, const Device& device) {
    const auto warp = static_cast<std::uint64_t>(device.warp_size);
    Size3 local{1, 1, 1};
    auto room = static_cast<std::uint64_t>(std::min(always_fitting, device.max_group_size));
    for (std::size_t d = 0; d < range.dimensions; ++d) {
        const auto largest = [&](std::uint64_t step) {
            std::uint64_t side = std::min<std::uint64_t>(room, d == 2 ? 64 : room) / step * step;
            while (side > 0 && range.global[d] % side != 0) side -= step;
            return side;
        };
        local[d] = d == 0 && largest(warp) * 4 >= largest(1) ? largest(warp) : largest(1);
        room /= local[d];
    }
    return local;
}

NdRange range_of(const Json& request, const Signature& signature) {
    NdRange range{.dimensions = static_cast<unsigned>(request["global"].size())};
    for (const auto& [field, sizes] :
         {std::pair{"global", &range.global}, {"local", &range.local}, {"offset", &range.offset}}) {
        for (std::size_t d = 0; d < request[field].size(); ++d) sizes->at(d) = request[field][d];
    }
    if (request["local"].empty())
        range.local = signature.required_local.value_or(usual_local(range, Gpu::Access()->device()));
    return range;
}

struct Fault {
    std::string_view reason;
    cl_int code = CL_INVALID_WORK_GROUP_SIZE;
};

std::optional<Fault> fault_of(const BoundLaunch& launch) {
    const Device& device = Gpu::Access()->device();
    LoadedKernel& kernel = *launch.kernel;
    const NdRange& range = launch.invocation.range;
    const double items = NdRange{.global = range.local}.item_count();
    const std::optional<Size3>& required = kernel.declared().required_local;
    if (range.item_count() > 0x1p62) return Fault{"it has too many work-items", CL_INVALID_GLOBAL_WORK_SIZE};
    if (required && range.local != *required)
        return Fault{"reqd_work_group_size asks for another local size"};
    if (items == 0 || items > (required ? device.max_group_size : largest_group(device)))
        return Fault{"the GPU takes no work-group of that size"};
    if (device.vendor == Vendor::nvidia && !device.is_cpu() && range.local[2] > 64)
        return Fault{"the work-group is too deep for the GPU", CL_INVALID_WORK_ITEM_SIZE};
    const bool needs_whole_groups = kernel.unit().uniform_groups || device.vendor == Vendor::nvidia;
    for (std::size_t d = 0; d < 3; ++d) {
        if (range.global[d] % range.local[d] != 0 && needs_whole_groups)
            return Fault{"the local size does not divide the global one"};
    }
    if (items > always_fitting && items > most_items(kernel))
        return Fault{"the work-group needs too many registers", CL_OUT_OF_RESOURCES};
    auto local_bytes = static_cast<double>(own_local_bytes(kernel));
    for (const auto& [parameter, argument] :
         llvm::zip(kernel.declared().parameters, launch.invocation.arguments)) {
        if (parameter.kind == Parameter::Kind::local)
            local_bytes += static_cast<double>(argument.size_bytes.value_or(0));
    }
    if (local_bytes > local_memory_bytes(device))
        return Fault{"it needs too much local memory", CL_OUT_OF_RESOURCES};
    return std::nullopt;
}

[[noreturn]] void report(const Fault& fault, const BoundLaunch& launch) {
    const NdRange& range = launch.invocation.range;
    const auto sizes = [&](const Size3& size) {
        return fmt::join(std::span(size).first(range.dimensions), "x");
    };
    const std::string name = excerpt(launch.kernel->declared().name);
    Journal& journal = Gpu::Access()->journal();
    journal.warn(fmt::format("a launch of '{}' with global size {} and local size {} fails, since {}", name,
                             sizes(range.global), sizes(range.local), fault.reason));
    journal.omit(fmt::format("the launches of '{}' that the GPU would refuse", name));
    journal.board().has_refused_launch = true;
    throw wire::Failure{fault.code};
}

void bind_given(const Parameter& parameter, const Json& given, BoundLaunch& launch) {
    const DeviceMemory& memory = Gpu::Access()->memory();
    Argument& argument = launch.invocation.arguments.emplace_back();
    AllocationPointer& allocation = launch.allocations.emplace_back();
    if (given.is_binary()) {
        const auto bytes = std::as_bytes(std::span(given.get_binary()));
        argument.bytes.assign(bytes.begin(), bytes.end());
        const KernelCode* code = launch.kernel->code();
        if (code == nullptr || code->follows_pointers()) memory.find_pointers(bytes, launch.reachable);
        return;
    }
    if (given.contains("size")) argument.size_bytes = given["size"];
    if (parameter.kind == Parameter::Kind::local) return;
    const Word address = given["address"];
    allocation = memory.find(address);
    wire::require(allocation || address == 0, CL_INVALID_MEM_OBJECT);
    if (parameter.kind == Parameter::Kind::buffer) {
        argument.address = address;
        if (allocation && !argument.size_bytes)
            argument.size_bytes = allocation->address + allocation->size - address;
        return;
    }
    const bool is_layered = parameter.type.name.find("_array") != std::string::npos;
    argument.image = {.size = given["sides"],
                      .texel_bytes = given["format"][2],
                      .channel_order = given["format"][0],
                      .channel_type = given["format"][1],
                      .sampled_dimensions = parameter.image_dimensions - (is_layered ? 1 : 0),
                      .address = address};
}

bool has_variables(const frontend::Unit& unit) {
    return llvm::any_of(unit.module->ir->globals(), [](const llvm::GlobalVariable& variable) {
        return variable.getAddressSpace() == frontend::global_space && !variable.isConstant() &&
               !variable.getName().starts_with("llvm.") && !variable.use_empty();
    });
}

}  // namespace

Json limits_of(Programs& programs, const Json& request) {
    LoadedKernel& kernel = programs.kernel(request, /*has_offset=*/false);
    const std::optional<Size3>& required = kernel.declared().required_local;
    return {{"most_items", required ? NdRange{.global = *required}.item_count() : most_items(kernel)},
            {"local_bytes", own_local_bytes(kernel)},
            {"private_bytes", resources_of(kernel).stack_bytes}};
}

void launch(Programs& programs, const Json& request) {
    const bool has_offset = llvm::any_of(request["offset"], [](const Json& first) { return first != 0; });
    LoadedKernel& kernel = programs.kernel(request, has_offset);
    BoundLaunch bound{.kernel = &kernel, .invocation = {.range = range_of(request, kernel.declared())}};
    for (const auto& [parameter, given] : llvm::zip(kernel.declared().parameters, request["arguments"]))
        bind_given(parameter, given, bound);
    if (const std::optional<Fault> fault = fault_of(bound)) report(*fault, bound);
    if (has_variables(kernel.unit()))
        bound.uncertainties.emplace_back("its program's variables start anew at each launch");
    Gpu::Access()->launch(std::move(bound));
}

}  // namespace perfcast::host::opencl
