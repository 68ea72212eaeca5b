#include "launch/arguments.hpp"

#include <bit>
#include <charconv>
#include <cstring>
#include <set>
#include <utility>

#include "launch/argument_fields.hpp"
#include "launch/given_argument.hpp"
#include "perfcast/json.hpp"
#include "support/counted.hpp"
#include "support/numbers.hpp"
#include "support/text.hpp"

namespace perfcast {
namespace {

void write_scalar(const DataType& type, const Json& value, const std::string& path, std::byte* bytes) {
    const auto number = to_number(value);
    if (!number) {
        refuse(bad_argument, "argument '{}' has type {}, but got {}; give a number", path, type.name,
               excerpt(to_line(value)));
    }
    const auto word = encode(*number, type.scalar);
    if (!word) {
        refuse(bad_argument, "argument '{}' has type {}, which cannot hold {}; give a {}number in its range",
               path, type.name, *number, type.scalar.is_floating() ? "" : "whole ");
    }
    std::memcpy(bytes, &*word, type.scalar.bytes);
}

void write_sequence(const DataType& type, const Json& value, const std::string& path, std::byte* bytes) {
    if (value.is_object() || (value.is_array() && value.size() != type.length)) {
        refuse(bad_argument, "argument '{}' has type {}, but got {}; give a list of {} values", path,
               type.name, excerpt(to_line(value)), type.length);
    }
    const DataType& element = type.members.front();
    for (std::size_t i = 0; i < type.length; ++i) {
        write_value(element, value.is_array() ? value[i] : value, fmt::format("{}[{}]", path, i),
                    bytes + (i * element.size));
    }
}

/// CUDA's and HIP's floats of 16 bits are structs, or integers that hold the bits. Returns whether `type` is
/// one, and `value` a number for it.
bool write_narrow_float(const DataType& type, const Json& value, const std::string& path, std::byte* bytes) {
    const bool is_half = type.name.ends_with("half");
    if (type.size != 2 || value.is_structured() || (!is_half && !type.name.ends_with("bfloat16")))
        return false;
    // Saved launches have the bits.
    if (type.shape == DataType::Shape::scalar && value.is_number_integer()) return false;
    const auto real = [&](std::uint8_t size) {
        return DataType{.name = type.name, .scalar = {.kind = ScalarType::Kind::floating, .bytes = size}};
    };
    if (is_half) {
        write_scalar(real(2), value, path, bytes);
        return true;
    }
    std::array<std::byte, 4> single{};
    write_scalar(real(4), value, path, single.data());
    // It is a float's upper half, rounded to the nearest even.
    const auto word = std::bit_cast<std::uint32_t>(single);
    const auto upper = static_cast<std::uint16_t>((word + 0x7FFFU + ((word >> 16U) & 1U)) >> 16U);
    std::memcpy(bytes, &upper, sizeof upper);
    return true;
}

void write_record(const DataType& type, const Json& value, const std::string& path, std::byte* bytes) {
    std::vector<std::string> names;
    names.reserve(type.members.size());
    for (const DataType& field : type.members) names.push_back(field.field_name);
    if (!value.is_structured() || (value.is_array() && value.size() != names.size())) {
        refuse(bad_argument, "argument '{}' has type {}, but got {}; give an object with the fields {}", path,
               type.name, excerpt(to_line(value)), fmt::join(names, ", "));
    }
    if (value.is_object()) {
        for (const auto& [key, unused] : value.items()) {
            if (std::ranges::find(names, key) != names.end()) continue;
            refuse(bad_argument, "argument '{}' has no field '{}'; its fields are {}.{}", path, key,
                   fmt::join(names, ", "), suggestion(key, names));
        }
    }
    for (std::size_t i = 0; i < names.size(); ++i) {
        if (value.is_object() && !value.contains(names[i])) continue;
        const DataType& field = type.members[i];
        write_value(field, value.is_array() ? value[i] : value[names[i]], path + "." + names[i],
                    bytes + field.field_offset);
    }
}

Argument bind_local(const Parameter& parameter, const Json& value) {
    check_fields(parameter, value, {"bytes", "count"}, R"({"bytes": 1024})");
    Argument argument;
    for (const auto& [key, size] : value.items()) {
        const auto count = to_count(size, fmt::format("'{}.{}'", parameter.name, key), 0, bad_argument);
        argument.size_bytes =
            std::min<std::uint64_t>(count, 1ULL << 40U) * (key == "count" ? parameter.type.size : 1);
    }
    return argument;
}

void write_bytes_given(std::string_view digits, const Parameter& parameter, std::vector<std::byte>& bytes) {
    bool is_valid = digits.size() == 2 * bytes.size();
    for (std::size_t i = 0; is_valid && i < bytes.size(); ++i) {
        std::uint8_t byte = 0;
        const char* end = digits.data() + (2 * i) + 2;
        is_valid = std::from_chars(end - 2, end, byte, 16).ptr == end;
        bytes[i] = std::byte{byte};
    }
    if (!is_valid) {
        refuse(bad_argument, "argument '{}' has type {}, so '{}' must be followed by {} hexadecimal digits",
               parameter.name, parameter.type.name, bytes_prefix, 2 * bytes.size());
    }
}

/// Drops the members that `take_fields` has emptied. Returns whether nothing is left of `value`.
bool prune(Json& value) {
    if (!value.is_structured() || value.empty()) return value.is_null();
    std::size_t emptied = 0;
    const std::size_t size = value.size();
    for (auto item = value.begin(); item != value.end();) {
        const bool is_empty = prune(*item);
        emptied += is_empty ? 1 : 0;
        item = is_empty && value.is_object() ? value.erase(item) : std::next(item);
    }
    return emptied == size;
}

/// A pointer within a struct is a parameter of its own, "plan.rows", but may be given within the struct.
void take_fields(const Signature& signature, std::vector<Json>& ordered) {
    std::set<std::size_t> owners;
    for (std::size_t i = 0; i < ordered.size(); ++i) {
        const Parameter& field = signature.parameters[i];
        if (field.origin != Parameter::Origin::field) continue;
        Json::json_pointer path;
        const std::size_t start = signature.parameters[field.owner].name.size();
        for (const std::string_view step : split(std::string_view(field.name).substr(start), ".[]")) {
            if (!step.empty()) path /= std::string(step);
        }
        if (!ordered[field.owner].contains(path)) continue;
        ordered[i] = std::exchange(ordered[field.owner][path], Json());
        owners.insert(field.owner);
    }
    for (const std::size_t owner : owners) {
        if (prune(ordered[owner])) ordered[owner] = Json();
    }
}

/// By its name, or by its position from 0.
auto find_parameter(const std::vector<std::string>& names, const std::string& key) {
    std::size_t position = 0;
    const auto [rest, error] = std::from_chars(key.data(), key.data() + key.size(), position);
    const bool is_position =
        error == std::errc() && key == std::to_string(position) && position < names.size();
    return is_position ? names.begin() + static_cast<std::ptrdiff_t>(position)
                       : std::ranges::find(names, key);
}

}  // namespace

void check_fields(const Parameter& parameter, const Json& value, std::initializer_list<std::string> fields,
                  std::string_view example) {
    if (!value.is_object()) {
        refuse(bad_argument,
               "argument '{}' is not a scalar, but got {}; give an object such as {}, or leave it out",
               parameter.name, excerpt(to_line(value)), example);
    }
    for (const auto& [key, unused] : value.items()) {
        if (std::ranges::find(fields, key) != fields.end()) continue;
        refuse(bad_argument, "argument '{}' takes no '{}'; it takes {}.{}", parameter.name, excerpt(key),
               fmt::join(fields.begin(), fields.end(), ", "), suggestion(key, fields));
    }
}

void write_value(const DataType& type, const Json& value, const std::string& path, std::byte* bytes) {
    if (write_narrow_float(type, value, path, bytes)) return;
    switch (type.shape) {
    case DataType::Shape::scalar: write_scalar(type, value, path, bytes); break;
    case DataType::Shape::sequence: write_sequence(type, value, path, bytes); break;
    case DataType::Shape::record: write_record(type, value, path, bytes); break;
    }
}

std::vector<Json> order_arguments(const Signature& signature, const Json& args) {
    std::vector<std::string> names;
    names.reserve(signature.parameters.size());
    for (const Parameter& parameter : signature.parameters) names.push_back(parameter.name);
    const std::string listing = names.empty() ? "none" : fmt::to_string(fmt::join(names, ", "));

    std::vector<Json> ordered(names.size());
    if (args.is_array()) {
        if (args.size() > names.size()) {
            refuse(bad_argument, "kernel '{}' has {} ({}), but got {}", signature.name,
                   counted(names.size(), "parameter"), listing, counted(args.size(), "argument"));
        }
        std::ranges::copy(args, ordered.begin());
        take_fields(signature, ordered);
        return ordered;
    }
    for (const auto& [name, value] : args.items()) {
        const auto found = find_parameter(names, name);
        if (found == names.end()) {
            throw Error(bad_argument,
                        fmt::format("kernel '{}' has no parameter '{}'; it has {}.{}", signature.name,
                                    excerpt(name), listing, suggestion(name, names)),
                        name);
        }
        if (*found != name && args.contains(*found)) {
            refuse(bad_argument, "parameter '{}' is given twice: by its name, and as number {}", *found,
                   name);
        }
        ordered[static_cast<std::size_t>(found - names.begin())] = value;
    }
    take_fields(signature, ordered);
    return ordered;
}

Argument bind_argument(const Parameter& parameter, const Json& value, const std::filesystem::path& root) {
    const Json empty = Json::object();
    const Json& description = value.is_null() ? empty : value;
    switch (parameter.kind) {
    case Parameter::Kind::buffer: return bind_buffer(parameter, description, root);
    case Parameter::Kind::local: return bind_local(parameter, description);
    case Parameter::Kind::image: return bind_image(parameter, read_image(parameter, description, root));
    case Parameter::Kind::sampler: return bind_sampler(parameter, description);
    case Parameter::Kind::value: break;
    }
    Argument argument;
    argument.bytes.resize(parameter.type.size);
    if (value.is_string() && value.get_ref<const std::string&>().starts_with(bytes_prefix)) {
        write_bytes_given(value.get<std::string>().substr(bytes_prefix.size()), parameter, argument.bytes);
    } else {
        write_value(parameter.type, value, parameter.name, argument.bytes.data());
    }
    return argument;
}

}  // namespace perfcast
