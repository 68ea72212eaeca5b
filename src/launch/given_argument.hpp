// A launch's arguments as far as they were given, so that the rest can be chosen.
#pragma once

#include <array>
#include <optional>

#include "perfcast/invocation.hpp"
#include "perfcast/launch.hpp"

namespace perfcast {

struct GivenImage {
    std::array<std::optional<std::uint64_t>, 3> sides;
    Json description = Json::object();  ///< for all but the sides
    std::filesystem::path root;
};

GivenImage read_image(const Parameter& parameter, const Json& value, const std::filesystem::path& root);
/// What is left out is a side of 1, synthetic texels, and four floats or what a CUDA kernel reads.
Argument bind_image(const Parameter& parameter, const GivenImage& given);

/// One number within a value.
struct GivenScalar {
    std::string name;
    std::uint64_t offset = 0;
    ScalarType type;
    bool is_given = false;
    std::optional<double> number;  ///< unless it was given as bytes
};

struct GivenArgument {
    Argument argument;
    bool is_left_out = false;
    bool keeps_initial_value = false;
    bool has_fill = false;
    std::vector<std::string> unused_fields;  ///< those that mean nothing to its kind of fill
    GivenImage image;
    std::vector<GivenScalar> scalars;
    Json fields;  ///< of the struct that it points to
};

/// Those of the elements that a buffer's first `bytes` lie in.
std::vector<GivenScalar> scalars_in(const Parameter& buffer, const Json& fields, std::uint64_t bytes);

/// In parameter order. Throws `Error` for one that does not fit the kernel.
std::vector<GivenArgument> read_arguments(const Signature& signature, const Launch& launch);

}  // namespace perfcast
