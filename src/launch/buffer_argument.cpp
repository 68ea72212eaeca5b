// Reads a buffer's description: its size, and its contents or how to synthesise them.
#include <cstring>

#include "launch/argument_fields.hpp"
#include "launch/npy.hpp"
#include "perfcast/json.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace perfcast {
namespace {

constexpr std::uint64_t max_buffer_bytes = 1ULL << 46U;
// NOLINTNEXTLINE(bugprone-throwing-static-initialization): such short strings allocate nothing.
const std::initializer_list<std::string> buffer_fields{"count", "fill",   "min",     "max", "step",
                                                       "file",  "values", "address", "host"};

std::vector<std::byte> copy_bytes(std::string_view data) {
    const auto bytes = std::as_bytes(std::span(data));
    return {bytes.begin(), bytes.end()};
}

std::vector<std::byte> listed_contents(const Parameter& parameter, const Json& values) {
    if (!values.is_array()) return listed_contents(parameter, Json::array({values}));
    // A flat list of numbers also fills a buffer of vectors.
    const DataType* element = &parameter.type;
    while (element->shape == DataType::Shape::sequence && !values.empty() && values[0].is_primitive()) {
        element = &element->members.front();
    }
    std::vector<std::byte> bytes(values.size() * element->size);
    for (std::size_t i = 0; i < values.size(); ++i) {
        write_value(*element, values[i], fmt::format("{}[{}]", parameter.name, i), &bytes[i * element->size]);
    }
    return bytes;
}

std::vector<std::byte> file_contents(const Parameter& parameter, const std::filesystem::path& path) {
    const std::string file =
        read_file(path, fmt::format("the data of '{}' from", parameter.name), max_data_bytes);
    if (has_extension(path, {".bin", ".raw"})) return copy_bytes(file);

    const NpyArray array(file, path.string());
    const auto wanted = sole_scalar(parameter.type);
    if (!wanted || !array.type() || parameter.type.name == "void") return copy_bytes(array.bytes());
    std::vector<std::byte> bytes(array.size() * wanted->bytes);
    for (std::size_t i = 0; i < array.size(); ++i) {
        const auto word = encode(array.at(i), *wanted);
        if (!word) {
            refuse(bad_argument, "element {} of '{}' is {}, which buffer '{}' of type {} cannot hold", i,
                   path.string(), array.at(i), parameter.name, parameter.type.name);
        }
        std::memcpy(&bytes[i * wanted->bytes], &*word, wanted->bytes);
    }
    return bytes;
}

std::optional<double> number_field(const Parameter& parameter, const Json& value, const char* field) {
    if (!value.contains(field)) return std::nullopt;
    const auto number = to_number(value[field]);
    if (!number || !std::isfinite(*number)) {
        refuse(bad_argument, "'{}.{}' is {}; give a number", parameter.name, field,
               excerpt(to_line(value[field])));
    }
    return static_cast<double>(*number);
}

Fill read_fill(const Parameter& parameter, const Json& value) {
    const Json kind = value.value("fill", Json("random"));
    if (const auto number = to_number(kind)) {
        return {.kind = Fill::Kind::constant, .min = static_cast<double>(*number)};
    }
    const std::string name = kind.is_string() ? to_lower(kind.get<std::string>()) : "";
    if (name == "repeat") return {.kind = Fill::Kind::repeat};
    if (name != "random" && name != "iota") {
        refuse(bad_argument, R"('{}.fill' is {}; give "random", "iota", "repeat" or a number)",
               parameter.name, excerpt(to_line(kind)));
    }
    const Fill fill{.kind = name == "iota" ? Fill::Kind::iota : Fill::Kind::random,
                    .min = number_field(parameter, value, "min"),
                    .max = number_field(parameter, value, "max"),
                    .step = number_field(parameter, value, "step").value_or(1)};
    if (fill.max && fill.min.value_or(0) > *fill.max) {
        refuse(bad_argument, "buffer '{}' has min {} above max {}", parameter.name, fill.min.value_or(0),
               *fill.max);
    }
    return fill;
}

/// A variable has its own size. Left out, it keeps its initial value, unless it is an array that the host
/// must be meant to fill.
void fit_variable(const Parameter& parameter, const Json& value, Argument& argument) {
    if (argument.size_bytes > parameter.fixed_bytes) {
        refuse(bad_argument, "variable '{}' has {} elements, but got {}", parameter.name,
               *parameter.fixed_bytes / parameter.type.size, *argument.size_bytes / parameter.type.size);
    }
    argument.size_bytes = parameter.fixed_bytes;
    if (!value.empty() || (parameter.initial.empty() && parameter.fixed_bytes != parameter.type.size)) return;
    argument.bytes = parameter.initial;
    argument.fill = {.kind = Fill::Kind::constant};
}

/// Every element has these fields, and zeros in the others.
Argument bind_fields(const Parameter& parameter, Json value, const Json& fields,
                     const std::filesystem::path& root) {
    for (const auto& [name, field] : fields.items()) value.erase(name);
    value.erase("fields");
    for (const char* contents : {"values", "file", "fill"}) {
        if (value.contains(contents))
            refuse(bad_argument, "buffer '{}' has both fields and '{}'; keep one", parameter.name, contents);
    }
    Argument argument = bind_buffer(parameter, value, root);
    argument.bytes.assign(parameter.type.size, std::byte{0});
    write_value(parameter.type, fields, parameter.name, argument.bytes.data());
    argument.fill = {.kind = Fill::Kind::repeat};
    argument.is_synthetic = false;
    return argument;
}

}  // namespace

Json struct_fields(const Parameter& parameter, const Json& value) {
    Json fields = Json::object();
    if (parameter.type.shape != DataType::Shape::record || !value.is_object()) return fields;
    for (const auto& [name, field] : value.items()) {
        if (name == "fields" && field.is_object()) {
            fields.update(field);
        } else if (std::ranges::count(buffer_fields, name) == 0) {
            fields[name] = field;
        }
    }
    return fields;
}

Argument bind_buffer(const Parameter& parameter, const Json& value, const std::filesystem::path& root) {
    if (value.is_string() && to_lower(value.get<std::string>()) == "null" && !parameter.fixed_bytes) {
        Argument null = bind_buffer(parameter, {{"address", 0}}, root);
        null.size_bytes = 0;
        return null;
    }
    if (const Json fields = struct_fields(parameter, value); !fields.empty())
        return bind_fields(parameter, value, fields, root);
    if (value.is_array() || (parameter.fixed_bytes == parameter.type.size && to_number(value)))
        return bind_buffer(parameter, {{"values", value}}, root);
    check_fields(parameter, value, buffer_fields, R"({"count": 4096})");
    if (value.contains("values") && value.contains("file")) {
        refuse(bad_argument, "buffer '{}' has both 'values' and 'file'; keep one", parameter.name);
    }
    Argument argument;
    argument.fill = read_fill(parameter, value);
    if (value.contains("values")) argument.bytes = listed_contents(parameter, value["values"]);
    if (value.contains("file")) {
        if (!value["file"].is_string()) refuse(bad_argument, "'{}.file' must be a path", parameter.name);
        argument.bytes = file_contents(parameter, root / value["file"].get<std::string>());
    }
    if (value.contains("values") || value.contains("file")) argument.size_bytes = argument.bytes.size();

    if (value.contains("count")) {
        const auto count =
            to_count(value["count"], fmt::format("'{}.count'", parameter.name), 0, bad_argument);
        if (count > max_buffer_bytes / parameter.type.size) {
            refuse(bad_argument, "buffer '{}' has {} elements, more than the limit of {}", parameter.name,
                   count, format_bytes(max_buffer_bytes));
        }
        argument.size_bytes = count * parameter.type.size;
        if (*argument.size_bytes < argument.bytes.size()) {
            refuse(bad_argument, "buffer '{}' has count {}, but its data has {} elements", parameter.name,
                   count, argument.bytes.size() / parameter.type.size);
        }
    }
    if (value.contains("address")) argument.address = read_address(value["address"], parameter.name);
    if (value.contains("host")) {
        if (!value["host"].is_boolean())
            refuse(bad_argument, "'{}.host' must be true or false", parameter.name);
        argument.is_on_host = value["host"];
    }
    if (parameter.fixed_bytes) fit_variable(parameter, value, argument);
    const bool repeats = argument.fill.kind == Fill::Kind::repeat;
    if (repeats && argument.bytes.size() < parameter.type.size)
        refuse(bad_argument, "buffer '{}' has nothing to repeat; give 'values' or 'file'", parameter.name);
    // A list is the user's pattern, but a file is only the start of the data.
    argument.is_synthetic =
        (argument.fill.kind == Fill::Kind::random || (repeats && value.contains("file"))) &&
        argument.size_bytes != argument.bytes.size();
    return argument;
}

}  // namespace perfcast
