#include "capture/host/run.hpp"

#include <cstdio>

#include "capture/host/gpu.hpp"
#include "capture/host/jit.hpp"
#include "capture/host/linking.hpp"
#include "capture/host/opencl/server.hpp"
#include "perfcast/json.hpp"
#include "support/files.hpp"

namespace perfcast::host {

void run(const std::filesystem::path& folder) {
    Journal journal(folder);
    const Json request = Json::parse(read_file(folder / capturing::request_file, "request"));
    CompiledProgram program;
    // What the program itself throws and does not catch ends it, as it would anywhere.
    try {
        const Device device = parse_device_profile(request["device"]);
#ifdef PERFCAST_HAS_OPENCL
        if (!request["driver"].is_null()) {
            Gpu::start(device, program, journal, request);
            opencl::serve_executable(folder, request);
        }
#endif
        program = compile_program(request, device, journal);
        link_host_code(program, journal);
        Gpu::start(device, program, journal, request);

        std::vector<std::string> arguments = request["arguments"];
        arguments.insert(
            arguments.begin(),
            "./" + std::filesystem::path(program.files.front().source.files.back().name).stem().string());
        // Its last words should be there when it crashes.
        std::setvbuf(stdout, nullptr, _IOLBF, 0);
        run_host_code(program, arguments, journal.board());
    } catch (const Error& error) {
        journal.fail(error);
    }
}

}  // namespace perfcast::host
