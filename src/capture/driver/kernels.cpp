// Kernels, their arguments and their launches.
#include "capture/driver/memory.hpp"
#include "capture/driver/programs.hpp"

namespace perfcast::driver {
namespace {

struct Kernel : Object<Kernel, _cl_kernel, CL_INVALID_KERNEL> {
    Kernel(std::shared_ptr<Program> owner, std::size_t index)
        : program(std::move(owner)),
          description(program->kernels()[index]),
          name({{"program", program->built["program"]}, {"kernel", index}}),
          arguments(description["parameters"].size()),
          memories(arguments.size()) {}

    [[nodiscard]] const Json& parameter(cl_uint index) const {
        require(index < arguments.size(), CL_INVALID_ARG_INDEX);
        return description["parameters"][index];
    }

    const Json& limits() {
        if (known_limits.is_null()) known_limits = ask(request("limits"));
        return known_limits;
    }

    [[nodiscard]] Json request(const char* action) const {
        Json fields = name;
        fields["do"] = action;
        return fields;
    }

    std::shared_ptr<Program> program;
    Json description;
    Json name;                    ///< by which perfcast-host knows it
    std::vector<Json> arguments;  ///< as a launch's request has them, or null
    std::vector<std::weak_ptr<Memory>> memories;
    Json known_limits;
};

cl_kernel make_kernel(cl_program handle, const char* name) {
    const auto program = Program::of(handle);
    require(name != nullptr);
    for (std::size_t i = 0; i < program->kernels().size(); ++i) {
        if (program->kernels()[i]["name"] == name) return std::make_shared<Kernel>(program, i)->share();
    }
    throw Failure{CL_INVALID_KERNEL_NAME};
}

void make_all_kernels(cl_program handle, cl_uint room, cl_kernel* list, cl_uint* length) {
    const auto program = Program::of(handle);
    const std::size_t count = program->kernels().size();
    require(list == nullptr || room >= count);
    for (std::size_t i = 0; list != nullptr && i < count; ++i)
        list[i] = std::make_shared<Kernel>(program, i)->share();
    if (length != nullptr) *length = static_cast<cl_uint>(count);
}

cl_kernel clone_kernel(cl_kernel handle) {
    const auto kernel = Kernel::of(handle);
    const auto copy = std::make_shared<Kernel>(kernel->program, kernel->name["kernel"]);
    copy->arguments = kernel->arguments;
    copy->memories = kernel->memories;
    return copy->share();
}

/// OpenCL C's flags, as a kernel gets them.
Json sampler_argument(const Sampler& sampler) {
    const std::uint64_t flags = (sampler.is_normalized != CL_FALSE ? 1U : 0U) |
                                ((sampler.addressing - CL_ADDRESS_NONE) << 1U) |
                                (sampler.filter == CL_FILTER_NEAREST ? 0x10U : 0x20U);
    return Json::binary(Info(flags).bytes);
}

Json memory_argument(const Memory& memory) {
    Json argument{{"address", memory.address}, {"size", memory.size}};
    if (memory.image)
        argument.update({{"sides", memory.image->sides}, {"format", memory.image->format_json()}});
    return argument;
}

void set_argument(cl_kernel handle, cl_uint index, std::size_t size, const void* value) {
    const auto kernel = Kernel::of(handle);
    const Json& parameter = kernel->parameter(index);
    const auto& kind = parameter["kind"].get_ref<const std::string&>();
    Json& argument = kernel->arguments[index];
    if (kind == "local") {
        require(value == nullptr, CL_INVALID_ARG_VALUE);
        require(size > 0, CL_INVALID_ARG_SIZE);
        argument = {{"size", size}};
        return;
    }
    require(size == (kind == "value" ? parameter["size"].get<std::size_t>() : sizeof(void*)),
            CL_INVALID_ARG_SIZE);
    require(value != nullptr || kind == "buffer", CL_INVALID_ARG_VALUE);
    kernel->memories[index].reset();
    if (kind == "value") {
        argument = Json::binary(Info(value, size).bytes);
    } else if (kind == "sampler") {
        argument = sampler_argument(*Sampler::of(*static_cast<const cl_sampler*>(value)));
    } else if (kind == "buffer" && (value == nullptr || *static_cast<const cl_mem*>(value) == nullptr)) {
        argument = {{"address", 0}};
    } else {
        const auto memory = Memory::of(*static_cast<const cl_mem*>(value));
        require(memory->image.has_value() == (kind == "image"), CL_INVALID_MEM_OBJECT);
        argument = memory_argument(*memory);
        kernel->memories[index] = memory;
    }
}

void set_shared_pointer(cl_kernel handle, cl_uint index, const void* pointer) {
    const auto kernel = Kernel::of(handle);
    require(kernel->parameter(index)["kind"] == "buffer", CL_INVALID_ARG_VALUE);
    kernel->arguments[index] = {{"address", at(pointer).address}};
    kernel->memories[index].reset();
}

Info kernel_info(cl_kernel handle, cl_kernel_info name) {
    const auto kernel = Kernel::of(handle);
    switch (name) {
    case CL_KERNEL_FUNCTION_NAME: return kernel->description["name"].get<std::string>();
    case CL_KERNEL_NUM_ARGS: return static_cast<cl_uint>(kernel->arguments.size());
    case CL_KERNEL_REFERENCE_COUNT: return kernel->references();
    case CL_KERNEL_CONTEXT: return kernel->program->context->handle();
    case CL_KERNEL_PROGRAM: return kernel->program->handle();
    case CL_KERNEL_ATTRIBUTES: return "";
    default: throw Failure();
    }
}

Info parameter_info(cl_kernel handle, cl_uint index, cl_kernel_arg_info name) {
    const Json parameter = Kernel::of(handle)->parameter(index);
    switch (name) {
    case CL_KERNEL_ARG_NAME: return parameter["name"].get<std::string>();
    case CL_KERNEL_ARG_TYPE_NAME: return parameter["type"].get<std::string>();
    case CL_KERNEL_ARG_ADDRESS_QUALIFIER: return parameter["space"].get<cl_uint>();
    case CL_KERNEL_ARG_ACCESS_QUALIFIER: return parameter["access"].get<cl_uint>();
    case CL_KERNEL_ARG_TYPE_QUALIFIER: return parameter["qualifiers"].get<cl_bitfield>();
    default: throw Failure();
    }
}

cl_ulong local_bytes(Kernel& kernel) {
    cl_ulong bytes = kernel.limits()["local_bytes"];
    for (cl_uint i = 0; i < kernel.arguments.size(); ++i) {
        if (kernel.parameter(i)["kind"] == "local" && !kernel.arguments[i].is_null())
            bytes += kernel.arguments[i]["size"].get<cl_ulong>();
    }
    return bytes;
}

Info group_info(cl_kernel handle, cl_device_id /*device*/, cl_kernel_work_group_info name) {
    const auto kernel = Kernel::of(handle);
    switch (name) {
    case CL_KERNEL_WORK_GROUP_SIZE: return kernel->limits()["most_items"].get<std::size_t>();
    case CL_KERNEL_COMPILE_WORK_GROUP_SIZE: return kernel->description["required_local"].get<Extent>();
    case CL_KERNEL_LOCAL_MEM_SIZE: return local_bytes(*kernel);
    case CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE:
        return device_value<std::size_t>(CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE);
    case CL_KERNEL_PRIVATE_MEM_SIZE: return kernel->limits()["private_bytes"].get<cl_ulong>();
    default: throw Failure();
    }
}

Info sub_group_info(cl_kernel handle, cl_device_id /*device*/, cl_kernel_sub_group_info name,
                    std::size_t size, const void* input) {
    const auto kernel = Kernel::of(handle);
    require(device_value<cl_uint>(CL_DEVICE_MAX_NUM_SUB_GROUPS) > 0, CL_INVALID_OPERATION);
    const auto warp = device_value<std::size_t>(CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE);
    std::size_t items = 1;
    for (const std::size_t side :
         std::span(static_cast<const std::size_t*>(input), input != nullptr ? size / sizeof items : 0))
        items *= side;
    switch (name) {
    case CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE: return warp;
    case CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE: return (items + warp - 1) / warp;
    case CL_KERNEL_MAX_NUM_SUB_GROUPS: return kernel->limits()["most_items"].get<std::size_t>() / warp;
    case CL_KERNEL_COMPILE_NUM_SUB_GROUPS: return std::size_t{0};
    default: throw Failure();
    }
}

Command launch(cl_kernel handle, cl_uint dimensions, const std::size_t* offset, const std::size_t* global,
               const std::size_t* local) {
    const auto kernel = Kernel::of(handle);
    require(dimensions >= 1 && dimensions <= 3, CL_INVALID_WORK_DIMENSION);
    require(std::ranges::none_of(kernel->arguments, &Json::is_null), CL_INVALID_KERNEL_ARGS);
    const auto listed = [&](const std::size_t* sizes) {
        return std::vector(sizes, sizes != nullptr ? sizes + dimensions : sizes);
    };
    if (global == nullptr || std::ranges::count(listed(global), 0) > 0)
        return {.type = CL_COMMAND_NDRANGE_KERNEL};

    Json request = kernel->request("launch");
    request.update({{"global", listed(global)},
                    {"local", listed(local)},
                    {"offset", listed(offset)},
                    {"arguments", kernel->arguments}});
    std::vector<std::shared_ptr<Memory>> held(kernel->memories.size());
    std::ranges::transform(kernel->memories, held.begin(), [](const auto& memory) { return memory.lock(); });
    return {CL_COMMAND_NDRANGE_KERNEL,
            [request = std::move(request), held = std::move(held)] { ask(request); }};
}

Command launch_task(cl_kernel handle) {
    constexpr std::size_t one = 1;
    return {CL_COMMAND_TASK, launch(handle, 1, nullptr, &one, &one).work};
}

}  // namespace

void add_kernel_calls(cl_icd_dispatch& table) {
    table.clCreateKernel = entry<make_kernel>;
    table.clCreateKernelsInProgram = entry<make_all_kernels>;
    table.clCloneKernel = entry<clone_kernel>;
    table.clRetainKernel = entry<Kernel::retain>;
    table.clReleaseKernel = entry<Kernel::release>;
    table.clSetKernelArg = entry<set_argument>;
    table.clSetKernelArgSVMPointer = entry<set_shared_pointer>;
    table.clGetKernelInfo = entry<kernel_info>;
    table.clGetKernelArgInfo = entry<parameter_info>;
    table.clGetKernelWorkGroupInfo = entry<group_info>;
    table.clGetKernelSubGroupInfo = entry<sub_group_info>;
    table.clGetKernelSubGroupInfoKHR = entry<sub_group_info>;
    table.clEnqueueNDRangeKernel = entry<launch>;
    table.clEnqueueTask = entry<launch_task>;
    // perfcast-host follows the pointers within shared memory itself.
    leave_out<CL_SUCCESS>(table.clSetKernelExecInfo);
}

}  // namespace perfcast::driver
