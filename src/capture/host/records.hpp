// Writes a launch as a record that replays without the program.
#pragma once

#include "capture/host/bound_launch.hpp"

namespace perfcast::host {

/// Past this, a buffer repeats its start, or is synthetic where it has no type.
inline constexpr std::uint64_t most_saved_bytes = 256 << 20U;

/// As many of them as a record has.
inline std::span<const std::byte> texels_of(const ImageShape& image) {
    return {std::bit_cast<const std::byte*>(image.address), std::min(image.bytes(), most_saved_bytes)};
}

class RecordWriter {
public:
    explicit RecordWriter(std::filesystem::path data_folder) : folder_(std::move(data_folder)) {}

    /// The buffers that the kernel is data-dependent on must be settled. Their contents go into the record or
    /// the folder.
    Json write(const BoundLaunch& launch);

    [[nodiscard]] std::uint64_t bytes_written() const { return bytes_written_; }

private:
    /// Adds the fields that give the contents of `allocation` to `description`.
    void add_contents(const Allocation& allocation, const DataType& element, Json& description);
    Json describe_buffer(const BoundLaunch& launch, std::size_t index, bool with_address);
    Json describe_alone(const BoundLaunch& launch, std::size_t index);
    std::string save(std::span<const std::byte> bytes);

    std::filesystem::path folder_;
    /// By address and size: the changes so far, and the file.
    std::map<std::pair<Word, std::uint64_t>, std::pair<std::uint64_t, std::string>> saved_;
    std::uint64_t bytes_written_ = 0;
};

}  // namespace perfcast::host
