// Programs, which perfcast-host compiles.
#pragma once

#include "capture/driver/calls.hpp"

namespace perfcast::driver {

struct Program : Object<Program, _cl_program, CL_INVALID_PROGRAM> {
    explicit Program(cl_context owner) : context(Context::of(owner)) {}

    [[nodiscard]] cl_program_binary_type binary_type() const {
        return built.value<cl_program_binary_type>("type", CL_PROGRAM_BINARY_TYPE_NONE);
    }
    [[nodiscard]] const Json& kernels() const {
        require(binary_type() == CL_PROGRAM_BINARY_TYPE_EXECUTABLE, CL_INVALID_PROGRAM_EXECUTABLE);
        return built["kernels"];
    }

    std::shared_ptr<Context> context;
    std::optional<std::string> code;
    std::string options;
    cl_build_status status = CL_BUILD_NONE;
    Json built = Json::object();  ///< the last reply to "build"
};

}  // namespace perfcast::driver
