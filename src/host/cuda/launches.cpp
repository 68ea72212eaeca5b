// Kernels, streams, events and graphs. Every stream is the same one.
#include <chrono>
#include <utility>

#include "core/cuda_grid.hpp"
#include "core/text.hpp"
#include "host/cuda/api.hpp"

// NOLINTBEGIN(readability-identifier-naming): the names are CUDA's.
struct CUevent_st {
    std::chrono::steady_clock::time_point recorded;
};

struct CUgraph_st {
    std::vector<std::function<cudaError_t()>> nodes;
};

namespace perfcast::host::cuda {
namespace {

struct Configuration {
    dim3 grid;
    dim3 block;
    std::size_t shared_bytes = 0;
    cudaStream_t stream = nullptr;
};

thread_local std::vector<Configuration> configurations;
thread_local cudaGraph_t captured_graph = nullptr;

/// Why a GPU would refuse these sizes, or nothing.
std::string_view fault_of(const Configuration& launch, LoadedKernel& kernel, const Device& device) {
    constexpr unsigned deepest_block = 64;
    const auto volume = [](dim3 size) { return static_cast<double>(size.x) * size.y * size.z; };
    const auto promised = static_cast<double>(kernel.declared().bounds.max_group_size);
    if (volume(launch.grid) == 0 || volume(launch.block) == 0) return "it is empty";
    if (volume(launch.block) > device.max_group_size) return "the block is too large for the GPU";
    if (promised > 0 && volume(launch.block) > promised) return "the block exceeds __launch_bounds__";
    const std::uint64_t shared_bytes =
        kernel.code() != nullptr ? kernel.code()->footprint(1, launch.shared_bytes).shared_bytes : 0;
    if (static_cast<double>(shared_bytes) > device.max_shared_bytes_per_group)
        return "it asks for too much shared memory";
    if (device.vendor == Vendor::nvidia && launch.block.z > deepest_block)
        return "the block is too deep for the GPU";
    const bool is_too_large = launch.grid.x > most_cuda_blocks[0] || launch.grid.y > most_cuda_blocks[1] ||
                              launch.grid.z > most_cuda_blocks[2];
    return device.vendor == Vendor::nvidia && is_too_large ? "the grid is too large for the GPU" : "";
}

NdRange range_of(const Configuration& launch) {
    NdRange range{.local = {launch.block.x, launch.block.y, launch.block.z}};
    range.global = {range.local[0] * launch.grid.x, range.local[1] * launch.grid.y,
                    range.local[2] * launch.grid.z};
    range.dimensions = range.global[2] > 1 ? 3 : range.global[1] > 1 ? 2 : 1;
    return range;
}

cudaError_t launch_kernel(const void* handle, const Configuration& launch, void** arguments) {
    const Gpu::Access gpu;
    LoadedKernel* kernel = gpu->find_kernel(handle);
    if (kernel == nullptr) {
        gpu->journal().warn(
            "a kernel was launched that only the host's compilation has; is it behind #ifndef "
            "__CUDA_ARCH__?");
        return outcome(cudaErrorInvalidDeviceFunction);
    }
    if (const std::string_view fault = fault_of(launch, *kernel, gpu->device()); !fault.empty()) {
        const auto sizes = [](dim3 size) { return fmt::format("{}x{}x{}", size.x, size.y, size.z); };
        gpu->journal().warn(fmt::format("a launch of '{}' with grid {} and block {} fails, since {}",
                                        excerpt(kernel->declared().name), sizes(launch.grid),
                                        sizes(launch.block), fault));
        gpu->journal().board().asked_about_device = true;
        return outcome(cudaErrorInvalidConfiguration);
    }
    std::vector<Bytes> values;
    for (const Parameter& parameter : kernel->declared().parameters) {
        if (parameter.origin != Parameter::Origin::declared) break;
        const auto* start = static_cast<const std::byte*>(arguments[values.size()]);
        values.emplace_back(
            start, start + (parameter.kind == Parameter::Kind::value ? parameter.type.size : sizeof(Word)));
    }
    return in_stream([kernel, launch, values = std::move(values)] {
        Gpu::Access()->launch(*kernel, range_of(launch), launch.shared_bytes, values);
        return cudaSuccess;
    });
}

}  // namespace

cudaError_t in_stream(std::function<cudaError_t()> work) {
    if (captured_graph == nullptr) return work();
    captured_graph->nodes.push_back(std::move(work));
    return cudaSuccess;
}

extern "C" {

// What Clang's start-up code and its launches call. A file's binary has been replaced by the file's number.

void* __cudaRegisterFatBinary(void* file) {
    return file;
}

void __cudaRegisterFatBinaryEnd(void* /*file*/) {}
void __cudaUnregisterFatBinary(void* /*file*/) {}

int __cudaRegisterFunction(void* file, const void* handle, const char* symbol) {
    Gpu::Access()->register_kernel(handle, std::bit_cast<std::size_t>(file), symbol);
    return 0;
}

void __cudaRegisterVar(void* file, void* handle, const char* symbol) {
    Gpu::Access()->register_variable(handle, std::bit_cast<std::size_t>(file), symbol);
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream) {
    configurations.push_back({.grid = grid, .block = block, .shared_bytes = shared_bytes, .stream = stream});
    return 0;
}

int __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared_bytes, cudaStream_t* stream) {
    const Configuration launch = configurations.empty() ? Configuration() : configurations.back();
    if (!configurations.empty()) configurations.pop_back();
    std::tie(*grid, *block, *shared_bytes, *stream) =
        std::tie(launch.grid, launch.block, launch.shared_bytes, launch.stream);
    return 0;
}

cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments, size_t shared_bytes,
                             cudaStream_t /*stream*/) {
    return launch_kernel(kernel, {.grid = grid, .block = block, .shared_bytes = shared_bytes}, arguments);
}

cudaError_t cudaDeviceSynchronize() {
    Gpu::Access()->synchronise();
    return cudaSuccess;
}

cudaError_t cudaStreamCreate(cudaStream_t* stream) {
    // Past the handles that CUDA reserves.
    static std::atomic<std::uintptr_t> next = 16;
    *stream = std::bit_cast<cudaStream_t>(next++);
    return cudaSuccess;
}

cudaError_t cudaLaunchHostFunc(cudaStream_t /*stream*/, cudaHostFn_t function, void* data) {
    return in_stream([=] {
        cudaDeviceSynchronize();
        function(data);
        return cudaSuccess;
    });
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t function, void* data,
                                  unsigned /*flags*/) {
    function(stream, cudaDeviceSynchronize(), data);
    return cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t* event) {
    *event = new CUevent_st();
    return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    delete event;
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t /*stream*/) {
    if (event == nullptr) return outcome(cudaErrorInvalidResourceHandle);
    event->recorded = std::chrono::steady_clock::now();
    return cudaSuccess;
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
    if (start == nullptr || end == nullptr) return outcome(cudaErrorInvalidResourceHandle);
    *milliseconds = std::chrono::duration<float, std::milli>(end->recorded - start->recorded).count();
    return cudaSuccess;
}

// A graph lives on, since it is its own instantiation.
cudaError_t cudaGraphCreate(cudaGraph_t* graph, unsigned /*flags*/) {
    *graph = new CUgraph_st();
    return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t /*stream*/, cudaStreamCaptureMode /*mode*/) {
    return cudaGraphCreate(&captured_graph, 0);
}

cudaError_t cudaStreamEndCapture(cudaStream_t /*stream*/, cudaGraph_t* graph) {
    *graph = std::exchange(captured_graph, nullptr);
    return valid_if(*graph != nullptr);
}

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* /*after*/,
                                   size_t /*count*/, const cudaKernelNodeParams* launch) {
    *node = std::bit_cast<cudaGraphNode_t>(graph->nodes.size() + 1);
    cudaGraph_t outer = std::exchange(captured_graph, graph);
    const cudaError_t error = cudaLaunchKernel(launch->func, launch->gridDim, launch->blockDim,
                                               launch->kernelParams, launch->sharedMemBytes, nullptr);
    captured_graph = outer;
    return error;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t /*stream*/) {
    if (graph == nullptr) return outcome(cudaErrorInvalidValue);
    for (const auto& node : graph->nodes) {
        if (const cudaError_t error = in_stream(node); error != cudaSuccess) return error;
    }
    return cudaSuccess;
}

}  // extern "C"

}  // namespace perfcast::host::cuda
// NOLINTEND(readability-identifier-naming)
