#include "capture/driver/programs.hpp"

#include <filesystem>

namespace perfcast::driver {
namespace {

using BuildCallback = void(CL_CALLBACK*)(cl_program, void*);

cl_program program_of_source(cl_context context, cl_uint count, const char** texts,
                             const std::size_t* lengths) {
    require(count > 0 && texts != nullptr);
    const auto program = std::make_shared<Program>(context);
    std::string& code = program->code.emplace();
    for (cl_uint i = 0; i < count; ++i) {
        require(texts[i] != nullptr);
        // Programs often count the closing zero too.
        code.append(texts[i], lengths != nullptr && lengths[i] > 0 ? strnlen(texts[i], lengths[i])
                                                                   : std::strlen(texts[i]));
    }
    return program->share();
}

cl_program program_of_binary(cl_context context, cl_uint count, const cl_device_id* devices,
                             const std::size_t* lengths, const unsigned char** binaries, cl_int* statuses) {
    require(count > 0 && devices != nullptr && lengths != nullptr && binaries != nullptr &&
            binaries[0] != nullptr);
    const auto program = std::make_shared<Program>(context);
    const auto report = [&](cl_int status) {
        std::fill_n(statuses, statuses != nullptr ? count : 0, status);
    };
    report(CL_INVALID_BINARY);
    program->built = ask({{"do", "build"}, {"binary", Json::binary(Info(binaries[0], lengths[0]).bytes)}});
    require(program->built.contains("program"), CL_INVALID_BINARY);
    report(CL_SUCCESS);
    return program->share();
}

/// Returns whether it succeeded.
bool make(Program& program, Json request, const char* options, BuildCallback notify, void* data) {
    program.options = options != nullptr ? options : "";
    std::error_code none;
    request.update({{"do", "build"},
                    {"options", as_binary(program.options)},
                    {"folder", as_binary(std::filesystem::current_path(none).string())}});
    program.built = ask(request);
    program.status = program.built.contains("program") ? CL_BUILD_SUCCESS : CL_BUILD_ERROR;
    if (notify != nullptr) call_back([=, handle = program.handle()] { notify(handle, data); });
    return program.status == CL_BUILD_SUCCESS;
}

void build_program(cl_program handle, cl_uint /*count*/, const cl_device_id* /*devices*/, const char* options,
                   BuildCallback notify, void* data) {
    const auto program = Program::of(handle);
    Json request{{"type", CL_PROGRAM_BINARY_TYPE_EXECUTABLE}, {"headers", Json::array()}};
    require(program->code || program->built.contains("binary"), CL_INVALID_BINARY);
    if (program->code) {
        request["code"] = as_binary(*program->code);
    } else {
        request["binary"] = as_binary(program->built["binary"].get_ref<const std::string&>());
    }
    require(make(*program, request, options, notify, data), CL_BUILD_PROGRAM_FAILURE);
}

Json code_of(cl_program handle) {
    const auto program = Program::of(handle);
    if (!program->code) throw Failure{CL_INVALID_OPERATION};
    return as_binary(*program->code);
}

void compile_program(cl_program handle, cl_uint /*count*/, const cl_device_id* /*devices*/,
                     const char* options, cl_uint header_count, const cl_program* headers, const char** names,
                     BuildCallback notify, void* data) {
    require(header_count == 0 || (headers != nullptr && names != nullptr));
    Json request{{"type", CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT},
                 {"code", code_of(handle)},
                 {"headers", Json::array()}};
    for (cl_uint i = 0; i < header_count; ++i)
        request["headers"].push_back({as_binary(names[i]), code_of(headers[i])});
    require(make(*Program::of(handle), request, options, notify, data), CL_COMPILE_PROGRAM_FAILURE);
}

/// A program that does not link is returned too, for its log.
cl_program CL_API_CALL link_programs(cl_context context, cl_uint /*count*/, const cl_device_id* /*devices*/,
                                     const char* options, cl_uint input_count, const cl_program* inputs,
                                     BuildCallback notify, void* data, cl_int* error) {
    cl_program linked = nullptr;
    const cl_int code = guarded([&] {
        require(input_count > 0 && inputs != nullptr);
        const bool is_library = options != nullptr && std::strstr(options, "-create-library") != nullptr;
        Json request{
            {"type", is_library ? CL_PROGRAM_BINARY_TYPE_LIBRARY : CL_PROGRAM_BINARY_TYPE_EXECUTABLE}};
        for (cl_program input : std::span(inputs, input_count)) {
            const auto part = Program::of(input);
            require(part->built.contains("program"), CL_INVALID_OPERATION);
            request["inputs"].push_back(part->built["program"]);
        }
        const auto program = std::make_shared<Program>(context);
        linked = program->share();
        require(make(*program, request, options, notify, data), CL_LINK_PROGRAM_FAILURE);
    });
    if (error != nullptr) *error = code;
    return linked;
}

std::string kernel_names(const Program& program) {
    std::string names;
    for (const Json& kernel : program.kernels())
        names += (names.empty() ? "" : ";") + kernel["name"].get<std::string>();
    return names;
}

Info program_info(cl_program handle, cl_program_info name) {
    const auto program = Program::of(handle);
    switch (name) {
    case CL_PROGRAM_REFERENCE_COUNT: return program->references();
    case CL_PROGRAM_CONTEXT: return program->context->handle();
    case CL_PROGRAM_NUM_DEVICES: return cl_uint{1};
    case CL_PROGRAM_DEVICES: return the_device();
    case CL_PROGRAM_SOURCE: return program->code.value_or("");
    case CL_PROGRAM_IL: return Octets();
    case CL_PROGRAM_BINARY_SIZES: return program->built.value("binary", "").size();
    case CL_PROGRAM_NUM_KERNELS: return program->kernels().size();
    case CL_PROGRAM_KERNEL_NAMES: return kernel_names(*program);
    case CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT:
    case CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT: return cl_bool{CL_FALSE};
    default: throw Failure();
    }
}

/// The answer about binaries is the program's own list of places for them.
cl_int CL_API_CALL program_info_or_binary(cl_program handle, cl_program_info name, std::size_t room,
                                          void* value, std::size_t* size) {
    if (name != CL_PROGRAM_BINARIES) return entry<program_info>(handle, name, room, value, size);
    return guarded([&] {
        const std::string binary = Program::of(handle)->built.value("binary", "");
        require(value == nullptr || room >= sizeof(char*));
        if (value != nullptr && *static_cast<char**>(value) != nullptr)
            binary.copy(*static_cast<char**>(value), binary.size());
        if (size != nullptr) *size = sizeof(char*);
    });
}

Info build_info(cl_program handle, cl_device_id /*device*/, cl_program_build_info name) {
    const auto program = Program::of(handle);
    switch (name) {
    case CL_PROGRAM_BUILD_STATUS: return program->status;
    case CL_PROGRAM_BUILD_OPTIONS: return program->options;
    case CL_PROGRAM_BUILD_LOG: return program->built.value("log", "");
    case CL_PROGRAM_BINARY_TYPE: return program->binary_type();
    case CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE: return std::size_t{0};
    default: throw Failure();
    }
}

cl_program program_of_il(cl_context /*context*/, const void* /*il*/, std::size_t /*length*/) {
    refuse(CL_INVALID_OPERATION, "the program loads SPIR-V, which neither vendor's driver takes");
}

}  // namespace

void add_program_calls(cl_icd_dispatch& table) {
    table.clCreateProgramWithSource = entry<program_of_source>;
    table.clCreateProgramWithBinary = entry<program_of_binary>;
    table.clCreateProgramWithIL = entry<program_of_il>;
    table.clRetainProgram = entry<Program::retain>;
    table.clReleaseProgram = entry<Program::release>;
    table.clBuildProgram = entry<build_program>;
    table.clCompileProgram = entry<compile_program>;
    table.clLinkProgram = link_programs;
    table.clGetProgramInfo = program_info_or_binary;
    table.clGetProgramBuildInfo = entry<build_info>;
    leave_out<CL_INVALID_VALUE>(table.clCreateProgramWithBuiltInKernels);
    leave_out(table.clSetProgramReleaseCallback);
    leave_out(table.clSetProgramSpecializationConstant);
}

}  // namespace perfcast::driver
