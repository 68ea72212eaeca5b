#include "capture/host/opencl/device_info.hpp"

#include <llvm/ADT/STLExtras.h>

#include "frontend/driver_macros.hpp"
#include "launch/texel_format.hpp"
#include "perfcast/version.hpp"
#include "support/text.hpp"
#include "timing/scenario.hpp"

namespace perfcast::host::opencl {
namespace {

using Answers = std::map<cl_uint, wire::Info>;

bool is_amd(const Device& device) {
    return device.vendor == Vendor::amd && !device.is_cpu();
}

bool is_nvidia(const Device& device) {
    return device.vendor == Vendor::nvidia && !device.is_cpu();
}

cl_uint word(double value) {
    return static_cast<cl_uint>(value);
}

std::uint64_t wide(double value) {
    return static_cast<std::uint64_t>(value);
}

/// Each version says this, so that a program's cache never mixes our binaries with a real driver's.
std::string stand_in() {
    return fmt::format("(perfcast {})", version());
}

std::vector<cl_name_version> versioned(const std::vector<std::string>& names, cl_version number) {
    std::vector<cl_name_version> list(names.size(), {.version = number, .name = {}});
    for (std::size_t i = 0; i < names.size(); ++i) names[i].copy(list[i].name, sizeof list[i].name - 1);
    return list;
}

std::vector<std::string> features_starting(std::string_view start, const Device& device) {
    std::vector<std::string> names = frontend::driver_features(device.target());
    std::erase_if(names, [&](const std::string& name) { return !name.starts_with(start); });
    return names;
}

std::vector<std::string> extensions_of(const Device& device) {
    std::vector<std::string> names = features_starting("cl_", device);
    names.emplace_back("cl_khr_icd");
    if (is_amd(device)) names.emplace_back("cl_amd_device_attribute_query");
    if (is_nvidia(device))
        names.insert(names.end(),
                     {"cl_nv_compiler_options", "cl_nv_device_attribute_query", "cl_nv_pragma_unroll"});
    return names;
}

const char* vendor_of(const Device& device) {
    if (device.is_cpu()) return "perfcast";
    return is_amd(device) ? "Advanced Micro Devices, Inc." : "NVIDIA Corporation";
}

Answers platform_answers(const Device& device) {
    const char* name = is_amd(device)      ? "AMD Accelerated Parallel Processing"
                       : is_nvidia(device) ? "NVIDIA CUDA"
                                           : "perfcast";
    const char* number = is_amd(device) ? "2.1 AMD-APP" : is_nvidia(device) ? "3.0 CUDA 12.9" : "3.0";
    return {{CL_PLATFORM_PROFILE, "FULL_PROFILE"},
            {CL_PLATFORM_NAME, name},
            {CL_PLATFORM_VENDOR, vendor_of(device)},
            {CL_PLATFORM_VERSION, fmt::format("OpenCL {} {}", number, stand_in())},
            {CL_PLATFORM_NUMERIC_VERSION,
             cl_version{is_amd(device) ? CL_MAKE_VERSION(2U, 1U, 0U) : CL_MAKE_VERSION(3U, 0U, 0U)}},
            {CL_PLATFORM_EXTENSIONS, "cl_khr_icd"},
            {CL_PLATFORM_EXTENSIONS_WITH_VERSION, versioned({"cl_khr_icd"}, CL_MAKE_VERSION(1, 0, 0))},
            {CL_PLATFORM_HOST_TIMER_RESOLUTION, cl_ulong{0}},
            {CL_PLATFORM_ICD_SUFFIX_KHR, "perfcast"}};
}

Answers identity(const Device& device) {
    const bool amd = is_amd(device);
    std::vector<cl_name_version> languages;
    for (const unsigned minor : {0U, 1U, 2U})
        llvm::append_range(languages, versioned({"OpenCL C"}, CL_MAKE_VERSION(1U, minor, 0U)));
    llvm::append_range(languages, versioned({"OpenCL C"}, CL_MAKE_VERSION(amd ? 2U : 3U, 0U, 0U)));
    return {{CL_DEVICE_TYPE,
             static_cast<cl_device_type>(device.is_cpu() ? CL_DEVICE_TYPE_CPU : CL_DEVICE_TYPE_GPU)},
            {CL_DEVICE_NAME, amd ? device.processor : device.name},
            {CL_DEVICE_VENDOR, vendor_of(device)},
            {CL_DEVICE_VENDOR_ID, cl_uint{amd                 ? 0x1002U
                                          : is_nvidia(device) ? 0x10DEU
                                                              : 0U}},
            {CL_DEVICE_PROFILE, "FULL_PROFILE"},
            {CL_DEVICE_VERSION, fmt::format("OpenCL {} {}",
                                            amd                 ? "2.0"
                                            : is_nvidia(device) ? "3.0 CUDA"
                                                                : "3.0",
                                            stand_in())},
            {CL_DEVICE_NUMERIC_VERSION, cl_version{CL_MAKE_VERSION(amd ? 2U : 3U, 0U, 0U)}},
            // The versions that came with CUDA 12.9 and ROCm 6.4, for programs that ask for a least one.
            {CL_DRIVER_VERSION, fmt::format("{} {}", amd ? "3649.0" : "575.51", stand_in())},
            {CL_DEVICE_OPENCL_C_VERSION, amd ? "OpenCL C 2.0 " : "OpenCL C 1.2 "},
            {CL_DEVICE_OPENCL_C_ALL_VERSIONS, languages},
            {CL_DEVICE_OPENCL_C_FEATURES,
             versioned(features_starting("__opencl_c", device), CL_MAKE_VERSION(3, 0, 0))},
            {CL_DEVICE_EXTENSIONS, fmt::to_string(fmt::join(extensions_of(device), " "))},
            {CL_DEVICE_EXTENSIONS_WITH_VERSION, versioned(extensions_of(device), CL_MAKE_VERSION(1, 0, 0))}};
}

Answers limits(const Device& device) {
    const bool amd = is_amd(device);
    const std::size_t side = wide(device.max_group_size);
    const cl_ulong largest = wide(device.memory_bytes * (amd ? 0.85 : 0.25));
    const bool has_images = !device.processor.starts_with("gfx94") && !device.processor.starts_with("gfx95");
    return {{CL_DEVICE_MAX_COMPUTE_UNITS, word(device.sm_count)},
            {CL_DEVICE_MAX_CLOCK_FREQUENCY, word(device.boost_clock_mhz)},
            {CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS, cl_uint{3}},
            {CL_DEVICE_MAX_WORK_GROUP_SIZE, wide(largest_group(device))},
            {CL_DEVICE_MAX_WORK_ITEM_SIZES, std::array{side, side, is_nvidia(device) ? 64 : side}},
            {CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE, wide(device.warp_size)},
            {CL_DEVICE_ADDRESS_BITS, cl_uint{64}},
            {CL_DEVICE_GLOBAL_MEM_SIZE, wide(device.memory_bytes)},
            {CL_DEVICE_MAX_MEM_ALLOC_SIZE, largest},
            {CL_DEVICE_GLOBAL_MEM_CACHE_TYPE, cl_device_mem_cache_type{CL_READ_WRITE_CACHE}},
            {CL_DEVICE_GLOBAL_MEM_CACHE_SIZE, wide(device.l2_bytes)},
            {CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE, word(device.line_bytes)},
            {CL_DEVICE_LOCAL_MEM_TYPE, cl_device_local_mem_type{CL_LOCAL}},
            {CL_DEVICE_LOCAL_MEM_SIZE, wide(local_memory_bytes(device))},
            {CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE, amd ? largest : cl_ulong{65536}},
            {CL_DEVICE_MAX_CONSTANT_ARGS, cl_uint{amd ? 8U : 9U}},
            {CL_DEVICE_MAX_PARAMETER_SIZE, std::size_t{amd ? 1024U : 4352U}},
            {CL_DEVICE_MEM_BASE_ADDR_ALIGN, cl_uint{amd ? 1024U : 4096U}},
            {CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE, cl_uint{128}},
            {CL_DEVICE_IMAGE_SUPPORT, cl_bool{has_images ? 1U : 0U}},
            {CL_DEVICE_MAX_READ_IMAGE_ARGS, cl_uint{amd ? 128U : 256U}},
            {CL_DEVICE_MAX_WRITE_IMAGE_ARGS, cl_uint{amd ? 8U : 32U}},
            {CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS, cl_uint{amd ? 64U : 0U}},
            {CL_DEVICE_MAX_SAMPLERS, cl_uint{amd ? 16U : 32U}},
            {CL_DEVICE_IMAGE2D_MAX_WIDTH, std::size_t{amd ? 16384U : 32768U}},
            {CL_DEVICE_IMAGE2D_MAX_HEIGHT, std::size_t{amd ? 16384U : 32768U}},
            {CL_DEVICE_IMAGE3D_MAX_WIDTH, std::size_t{16384}},
            {CL_DEVICE_IMAGE3D_MAX_HEIGHT, std::size_t{16384}},
            {CL_DEVICE_IMAGE3D_MAX_DEPTH, std::size_t{amd ? 8192U : 16384U}},
            {CL_DEVICE_IMAGE_MAX_BUFFER_SIZE, std::size_t{1} << 27U},
            {CL_DEVICE_IMAGE_MAX_ARRAY_SIZE, std::size_t{2048}},
            {CL_DEVICE_MAX_NUM_SUB_GROUPS, word(amd ? largest_group(device) / device.warp_size : 0)},
            {CL_DEVICE_PRINTF_BUFFER_SIZE, std::size_t{1} << 20U},
            {CL_DEVICE_PROFILING_TIMER_RESOLUTION, std::size_t{1}}};
}

Answers abilities(const Device& device) {
    constexpr cl_device_fp_config floats = CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST |
                                           CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF | CL_FP_FMA;
    constexpr cl_bitfield atomics = CL_DEVICE_ATOMIC_ORDER_RELAXED | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP;
    const bool has_half = !is_nvidia(device);
    Answers answers{
        {CL_DEVICE_SINGLE_FP_CONFIG, cl_device_fp_config{floats | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT}},
        {CL_DEVICE_DOUBLE_FP_CONFIG, floats},
        {CL_DEVICE_HALF_FP_CONFIG, has_half ? floats : 0},
        {CL_DEVICE_EXECUTION_CAPABILITIES, cl_bitfield{CL_EXEC_KERNEL}},
        {CL_DEVICE_QUEUE_PROPERTIES,
         cl_bitfield{CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE}},
        {CL_DEVICE_SVM_CAPABILITIES, cl_bitfield{CL_DEVICE_SVM_COARSE_GRAIN_BUFFER}},
        {CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES, atomics},
        {CL_DEVICE_ATOMIC_FENCE_CAPABILITIES, cl_bitfield{atomics | CL_DEVICE_ATOMIC_ORDER_ACQ_REL}},
        {CL_DEVICE_PARTITION_PROPERTIES, cl_device_partition_property{0}}};
    const auto give = [&](std::initializer_list<cl_uint> names, const wire::Info& value) {
        for (const cl_uint name : names) answers.emplace(name, value);
    };
    give({CL_DEVICE_AVAILABLE, CL_DEVICE_COMPILER_AVAILABLE, CL_DEVICE_LINKER_AVAILABLE,
          CL_DEVICE_ENDIAN_LITTLE, CL_DEVICE_REFERENCE_COUNT, CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR,
          CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT, CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT,
          CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG, CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT,
          CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE, CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR,
          CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT, CL_DEVICE_NATIVE_VECTOR_WIDTH_INT,
          CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT,
          CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE},
         cl_uint{1});
    give({CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF, CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF,
          CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT, CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT,
          CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT},
         cl_uint{has_half ? 1U : 0U});
    give({CL_DEVICE_ERROR_CORRECTION_SUPPORT, CL_DEVICE_HOST_UNIFIED_MEMORY,
          CL_DEVICE_PREFERRED_INTEROP_USER_SYNC, CL_DEVICE_PARTITION_MAX_SUB_DEVICES,
          CL_DEVICE_IMAGE_PITCH_ALIGNMENT, CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT,
          CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE, CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE,
          CL_DEVICE_MAX_ON_DEVICE_QUEUES, CL_DEVICE_MAX_ON_DEVICE_EVENTS, CL_DEVICE_MAX_PIPE_ARGS,
          CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS, CL_DEVICE_PIPE_MAX_PACKET_SIZE, CL_DEVICE_PIPE_SUPPORT,
          CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT, CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT,
          CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT, CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS},
         cl_uint{0});
    give({CL_DEVICE_PARENT_DEVICE, CL_DEVICE_PARTITION_AFFINITY_DOMAIN, CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES,
          CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE, CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE,
          CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES},
         cl_ulong{0});
    give({CL_DEVICE_BUILT_IN_KERNELS, CL_DEVICE_IL_VERSION, CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED}, "");
    give({CL_DEVICE_PARTITION_TYPE, CL_DEVICE_ILS_WITH_VERSION, CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION},
         wire::Octets());
    return answers;
}

Answers vendor_attributes(const Device& device) {
    if (is_amd(device)) {
        return {{CL_DEVICE_BOARD_NAME_AMD, device.name},
                {CL_DEVICE_WAVEFRONT_WIDTH_AMD, word(device.warp_size)},
                {CL_DEVICE_SIMD_PER_COMPUTE_UNIT_AMD, word(device.schedulers_per_sm)},
                {CL_DEVICE_SIMD_WIDTH_AMD, word(device.fp32_lanes / device.schedulers_per_sm)},
                {CL_DEVICE_SIMD_INSTRUCTION_WIDTH_AMD, cl_uint{1}},
                {CL_DEVICE_LOCAL_MEM_SIZE_PER_COMPUTE_UNIT_AMD, word(device.shared_bytes_per_sm)},
                {CL_DEVICE_LOCAL_MEM_BANKS_AMD, word(device.shared_banks)},
                {CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_AMD, wide(largest_group(device))},
                {CL_DEVICE_MAX_WORK_GROUP_SIZE_AMD, wide(device.max_group_size)}};
    }
    if (!is_nvidia(device)) return {};
    const auto capability =
        static_cast<cl_uint>(std::strtoul(device.processor.c_str() + std::strlen("sm_"), nullptr, 10));
    return {{CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, capability / 10},
            {CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV, capability % 10},
            {CL_DEVICE_REGISTERS_PER_BLOCK_NV, word(device.registers_per_sm)},
            {CL_DEVICE_WARP_SIZE_NV, word(device.warp_size)},
            {CL_DEVICE_GPU_OVERLAP_NV, cl_bool{CL_TRUE}},
            {CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV, cl_bool{CL_FALSE}},
            {CL_DEVICE_INTEGRATED_MEMORY_NV, cl_bool{CL_FALSE}}};
}

/// Each as its order, its type and the bytes of a texel.
wire::Json image_formats() {
    wire::Json formats = wire::Json::array();
    for (const unsigned order :
         {CL_R, CL_A, CL_RG, CL_RA, CL_RGBA, CL_BGRA, CL_ARGB, CL_INTENSITY, CL_LUMINANCE}) {
        for (const texel::Type& type : texel::types) {
            const texel::Format format(texel::orders.at(order - texel::first_order), type);
            if (type.packed_bits[0] > 0 || ((order == CL_BGRA || order == CL_ARGB) && type.bytes > 1) ||
                (order >= CL_INTENSITY && format.has_integers()))
                continue;
            ImageShape image;
            format.apply_to(image);
            formats.push_back({image.channel_order, image.channel_type, image.texel_bytes});
        }
    }
    return formats;
}

wire::Json as_json(std::initializer_list<Answers> groups) {
    wire::Json json = wire::Json::object();
    for (const Answers& answers : groups) {
        for (const auto& [name, value] : answers)
            json[std::to_string(name)] = wire::Json::binary(value.bytes);
    }
    return json;
}

}  // namespace

double largest_group(const Device& device) {
    return is_amd(device) ? 256 : device.max_group_size;
}

double local_memory_bytes(const Device& device) {
    return is_nvidia(device) ? timing::nvidia_static_shared_bytes : device.max_shared_bytes_per_group;
}

wire::Json describe_device(const Device& device) {
    return {
        {"platform", as_json({platform_answers(device)})},
        {"device", as_json({identity(device), limits(device), abilities(device), vendor_attributes(device)})},
        {"formats", image_formats()}};
}

}  // namespace perfcast::host::opencl
