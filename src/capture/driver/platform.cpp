// The platform, its one device, and contexts.
#include "capture/driver/calls.hpp"

namespace perfcast::driver {
namespace {

using ErrorCallback = void(CL_CALLBACK*)(const char*, const void*, std::size_t, void*);

void list_platforms(cl_uint room, cl_platform_id* list, cl_uint* length) {
    try {
        gpu();
    } catch (const Failure&) {
        throw Failure{CL_PLATFORM_NOT_FOUND_KHR};
    }
    give_list({the_platform()}, room, list, length);
}

Info platform_info(cl_platform_id /*platform*/, cl_platform_info name) {
    return gpu_info("platform", name);
}

bool has_type(cl_device_type type) {
    return (type & (device_value<cl_device_type>(CL_DEVICE_TYPE) | CL_DEVICE_TYPE_DEFAULT)) != 0;
}

void list_devices(cl_platform_id /*platform*/, cl_device_type type, cl_uint room, cl_device_id* list,
                  cl_uint* length) {
    give_list(std::vector(has_type(type) ? 1U : 0U, the_device()), room, list, length);
    require(has_type(type), CL_DEVICE_NOT_FOUND);
}

void check_device(cl_device_id device) {
    require(device == the_device(), CL_INVALID_DEVICE);
}

Info device_info(cl_device_id device, cl_device_info name) {
    check_device(device);
    return name == CL_DEVICE_PLATFORM ? the_platform() : gpu_info("device", name);
}

cl_context context_of_type(const cl_context_properties* properties, cl_device_type type,
                           ErrorCallback /*notify*/, void* /*data*/) {
    require(has_type(type), CL_DEVICE_NOT_FOUND);
    const auto context = std::make_shared<Context>();
    context->properties = copy_properties(properties);
    for (std::size_t i = 0; i + 1 < context->properties.size(); i += 2) {
        if (context->properties[i] == CL_GL_CONTEXT_KHR)
            refuse(CL_INVALID_OPERATION,
                   "the program shares a context with OpenGL, which the stand-in GPU cannot");
    }
    return context->share();
}

cl_context make_context(const cl_context_properties* properties, cl_uint count, const cl_device_id* devices,
                        ErrorCallback notify, void* data) {
    require(count > 0 && devices != nullptr);
    std::for_each_n(devices, count, check_device);
    return context_of_type(properties, CL_DEVICE_TYPE_DEFAULT, notify, data);
}

Info context_info(cl_context handle, cl_context_info name) {
    const auto context = Context::of(handle);
    switch (name) {
    case CL_CONTEXT_REFERENCE_COUNT: return context->references();
    case CL_CONTEXT_NUM_DEVICES: return cl_uint{1};
    case CL_CONTEXT_DEVICES: return the_device();
    case CL_CONTEXT_PROPERTIES: return context->properties;
    default: throw Failure();
    }
}

void* CL_API_CALL find_extension(const char* name) {
    const std::string_view wanted = name != nullptr ? name : "";
    if (wanted == "clIcdGetPlatformIDsKHR") return reinterpret_cast<void*>(entry<list_platforms>);
    if (wanted == "clGetPlatformInfo") return reinterpret_cast<void*>(entry<platform_info>);
    if (wanted == "clGetKernelSubGroupInfoKHR")
        return reinterpret_cast<void*>(dispatch_table()->clGetKernelSubGroupInfo);
    return nullptr;
}

}  // namespace

cl_platform_id the_platform() {
    static _cl_platform_id platform{dispatch_table()};
    return &platform;
}

cl_device_id the_device() {
    static _cl_device_id device{dispatch_table()};
    return &device;
}

void add_platform_calls(cl_icd_dispatch& table) {
    table.clGetPlatformIDs = entry<list_platforms>;
    table.clGetPlatformInfo = entry<platform_info>;
    table.clGetDeviceIDs = entry<list_devices>;
    table.clGetDeviceInfo = entry<device_info>;
    table.clRetainDevice = entry<check_device>;
    table.clReleaseDevice = entry<check_device>;
    table.clCreateContext = entry<make_context>;
    table.clCreateContextFromType = entry<context_of_type>;
    table.clRetainContext = entry<Context::retain>;
    table.clReleaseContext = entry<Context::release>;
    table.clGetContextInfo = entry<context_info>;
    table.clSetContextDestructorCallback = entry<Context::on_destruction>;
    table.clGetExtensionFunctionAddress = find_extension;
    table.clGetExtensionFunctionAddressForPlatform = [](cl_platform_id, const char* name) {
        return find_extension(name);
    };
    leave_out<CL_SUCCESS>(table.clUnloadCompiler);
    leave_out<CL_SUCCESS>(table.clUnloadPlatformCompiler);
    leave_out<CL_INVALID_VALUE>(table.clCreateSubDevices);
    leave_out(table.clGetDeviceAndHostTimer);
    leave_out(table.clGetHostTimer);
    leave_out(table.clGetGLContextInfoKHR);
    leave_out<CL_INVALID_CONTEXT>(table.clCreateFromGLBuffer);
    leave_out<CL_INVALID_CONTEXT>(table.clCreateFromGLTexture);
    leave_out<CL_INVALID_CONTEXT>(table.clCreateFromGLTexture2D);
    leave_out<CL_INVALID_CONTEXT>(table.clCreateFromGLTexture3D);
    leave_out<CL_INVALID_CONTEXT>(table.clCreateFromGLRenderbuffer);
    leave_out<CL_INVALID_CONTEXT>(table.clEnqueueAcquireGLObjects);
    leave_out<CL_INVALID_CONTEXT>(table.clEnqueueReleaseGLObjects);
}

}  // namespace perfcast::driver

// What the loaders look for by name.
// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name): they are
// Khronos'.
extern "C" {

cl_int CL_API_CALL clIcdGetPlatformIDsKHR(cl_uint room, cl_platform_id* list, cl_uint* length) {
    return perfcast::driver::dispatch_table()->clGetPlatformIDs(room, list, length);
}

cl_int CL_API_CALL clGetPlatformInfo(cl_platform_id platform, cl_platform_info name, size_t room, void* value,
                                     size_t* size) {
    return perfcast::driver::dispatch_table()->clGetPlatformInfo(platform, name, room, value, size);
}

void* CL_API_CALL clGetExtensionFunctionAddress(const char* name) {
    return perfcast::driver::dispatch_table()->clGetExtensionFunctionAddress(name);
}
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
