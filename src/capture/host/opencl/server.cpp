#include "capture/host/opencl/server.hpp"

#include <csignal>
#include <utility>

#include <poll.h>
#include <sys/wait.h>

#include "capture/host/opencl/device_info.hpp"
#include "capture/host/opencl/launches.hpp"
#include "capture/host/opencl/transfers.hpp"
#include "support/files.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace perfcast::host::opencl {
namespace {

constexpr int tick_ms = 10;
constexpr double most_waited_us = 30e6;

/// Both of the common loaders then find our driver alone.
void announce_driver(const std::filesystem::path& folder, const std::string& driver) {
    const std::filesystem::path vendors = folder / "vendors" / "";
    std::filesystem::create_directory(vendors);
    replace_file(vendors / "perfcast.icd", driver + '\n');
    // NOLINTBEGIN(concurrency-mt-unsafe): there is one thread so far.
    setenv("OCL_ICD_VENDORS", vendors.c_str(), 1);
    setenv("OPENCL_VENDOR_PATH", vendors.c_str(), 1);
    unsetenv("OCL_ICD_FILENAMES");
    setenv(wire::folder_variable, folder.c_str(), 1);
    // NOLINTEND(concurrency-mt-unsafe)
}

pid_t start_executable(std::vector<std::string> words) {
    return start_child([&] {
        std::vector<char*> arguments(words.size() + 1);
        std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
        execvp(arguments.front(), arguments.data());
        const std::string cause = std::generic_category().message(errno);
        std::error_code absent;
        const bool is_here =
            words[0].find('/') == std::string::npos && std::filesystem::exists(words[0], absent);
        Gpu::Access()->journal().fail(
            {ErrorCode::file_error,
             fmt::format("cannot run '{}': {}{}", words[0], cause, is_here ? "; write ./" + words[0] : "")});
    });
}

[[noreturn]] void end_as(int status) {
    if (WIFSIGNALED(status)) {
        std::ignore = std::signal(WTERMSIG(status), SIG_DFL);
        std::ignore = std::raise(WTERMSIG(status));
    }
    Journal::finish(WEXITSTATUS(status));
}

class Server {
public:
    Server(const std::filesystem::path& folder, bool has_times) : programs_(folder), has_times_(has_times) {
        const int listener = wire::open_socket(folder.c_str(), bind);
        if (listener < 0 || listen(listener, SOMAXCONN) != 0) refuse_to_write(folder / "socket");
        files_.push_back({.fd = listener, .events = POLLIN});
        Gpu::Access()->timeline().mark();
    }

    /// Returns after a tick at the latest, unless a request takes longer.
    void serve() {
        if (poll(files_.data(), files_.size(), tick_ms) <= 0) return;
        for (std::size_t i = files_.size(); i-- > 1;) {
            if (files_[i].revents == 0 || answer(files_[i].fd)) continue;
            for (const Word address : allocations_[files_[i].fd]) Gpu::Access()->memory().release(address);
            allocations_.erase(files_[i].fd);
            close(files_[i].fd);
            files_.erase(files_.begin() + static_cast<std::ptrdiff_t>(i));
        }
        if (files_.front().revents == 0) return;
        if (const int file = accept4(files_.front().fd, nullptr, nullptr, SOCK_CLOEXEC); file >= 0)
            files_.push_back({.fd = file, .events = POLLIN});
    }

private:
    /// Returns whether the process is still there.
    bool answer(int file) try {
        const Json request = wire::receive(file);
        try {
            if (request["do"] == "copy") {
                copy(request, file);
            } else {
                wire::send(file, carry_out(request, file));
            }
        } catch (const wire::Failure& failure) {
            wire::send(file, {{"error", failure.code}});
        }
        return true;
    } catch (const wire::Lost&) {
        return false;
    }

    Json carry_out(const Json& request, int file) {
        const Gpu::Access gpu;
        const std::string action = request["do"];
        if (action == "launch") {
            launch(programs_, request);
        } else if (action == "mark") {
            return {{"mark", gpu->timeline().mark()}};
        } else if (action == "wait") {
            return {{"ns", std::llround(1e3 * busy_microseconds())}};
        } else if (action == "time") {
            return {{"ns", std::llround(1e3 * gpu->timeline().microseconds_between(0, request["mark"]))}};
        } else if (action == "allocate") {
            const AllocationPointer allocation = gpu->memory().allocate(request["size"], MemoryKind::device);
            wire::require(allocation != nullptr, CL_MEM_OBJECT_ALLOCATION_FAILURE);
            allocations_[file].insert(allocation->address);
            return {{"address", allocation->address}};
        } else if (action == "release") {
            if (allocations_[file].erase(request["address"]) > 0) gpu->memory().release(request["address"]);
        } else if (action == "fill") {
            fill(request);
        } else if (action == "build") {
            return programs_.build(request);
        } else if (action == "limits") {
            return limits_of(programs_, request);
        } else if (action == "warn") {
            gpu->journal().warn(request["text"]);
        } else {
            gpu->journal().board().asked_about_device = true;
            Json answer = describe_device(gpu->device());
            answer["has_times"] = has_times_;
            return answer;
        }
        return Json::object();
    }

    /// Since this was last asked. A program's own clock then shows the GPU's time, for as long as a user may
    /// wait.
    double busy_microseconds() {
        const Gpu::Access gpu;
        std::atomic<std::uint64_t>& waited = gpu->journal().board().waited_us;
        const double left = most_waited_us - static_cast<double>(waited);
        if (left <= 0) return 0;
        const std::size_t before = std::exchange(last_wait_, gpu->timeline().mark());
        const double busy = gpu->timeline().microseconds_between(before, last_wait_);
        waited += static_cast<std::uint64_t>(std::ceil(std::min(busy, left)));
        if (busy >= left) {
            gpu->journal().warn(fmt::format(
                "the program has waited {:.0f} s for its GPU; from here on only its events show the "
                "GPU's time, and its own clock does not",
                most_waited_us / 1e6));
        }
        return std::min(busy, left);
    }

    Programs programs_;
    std::size_t last_wait_ = 0;
    bool has_times_;
    std::vector<pollfd> files_;                  ///< the listener, and then one for each process
    std::map<int, std::set<Word>> allocations_;  ///< by the file of the process that made them
};

}  // namespace

void serve_executable(const std::filesystem::path& folder, const Json& request) {
    Server server(folder, request["has_times"]);
    announce_driver(folder, request["driver"]);
    Gpu::Access()->journal().board().is_running = true;
    const pid_t program = start_executable(request["arguments"]);
    int status = 0;
    while (waitpid(program, &status, WNOHANG) == 0) server.serve();
    end_as(status);
}

}  // namespace perfcast::host::opencl
