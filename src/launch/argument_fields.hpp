// What the readers of each kind of argument share.
#pragma once

#include <initializer_list>
#include <string_view>

#include "perfcast/error.hpp"
#include "perfcast/invocation.hpp"
#include "perfcast/launch.hpp"

namespace perfcast {

constexpr ErrorCode bad_argument = ErrorCode::bad_argument;

/// Refuses anything but an object whose keys are among `fields`. `example` shows a good value.
void check_fields(const Parameter& parameter, const Json& value, std::initializer_list<std::string> fields,
                  std::string_view example);

/// Writes `value` over `bytes`, which has the size of `type`. `path` names it in errors, as in "plan.rounds".
void write_value(const DataType& type, const Json& value, const std::string& path, std::byte* bytes);

std::uint64_t read_address(const Json& value, std::string_view name);

/// What `value` says of the struct that a pointer points to, and not of the buffer.
Json struct_fields(const Parameter& parameter, const Json& value);
Argument bind_buffer(const Parameter& parameter, const Json& value, const std::filesystem::path& root);
Argument bind_sampler(const Parameter& parameter, const Json& value);

}  // namespace perfcast
