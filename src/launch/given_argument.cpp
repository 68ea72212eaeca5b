#include "launch/given_argument.hpp"

#include "launch/argument_fields.hpp"
#include "launch/arguments.hpp"
#include "launch/value_json.hpp"
#include "support/numbers.hpp"
#include "support/text.hpp"

namespace perfcast {
namespace {

void find_scalars(const DataType& type, const Json& given, std::uint64_t offset, const std::string& name,
                  std::vector<GivenScalar>& scalars) {
    const auto part = [&](std::size_t index, const std::string& key) {
        if (given.is_object()) return given.value(key, Json());
        return given.is_array() ? given[index] : given;
    };
    if (type.shape == DataType::Shape::scalar) {
        scalars.push_back({name, offset, type.scalar, !given.is_null()});
        if (const auto number = to_number(given)) scalars.back().number = static_cast<double>(*number);
    } else if (type.shape == DataType::Shape::record) {
        for (std::size_t i = 0; i < type.members.size(); ++i) {
            const DataType& field = type.members[i];
            find_scalars(field, part(i, field.field_name), offset + field.field_offset,
                         name + "." + field.field_name, scalars);
        }
    } else {
        const DataType& element = type.members.front();
        for (std::size_t i = 0; i < type.length; ++i)
            find_scalars(element, part(i, ""), offset + (i * element.size), fmt::format("{}[{}]", name, i),
                         scalars);
    }
}

GivenArgument read_argument(const Parameter& parameter, Json value, const Launch& launch) {
    const bool is_value = parameter.kind == Parameter::Kind::value;
    if (value.is_null() && parameter.origin == Parameter::Origin::dynamic_shared && launch.shared_bytes > 0)
        value = {{"bytes", launch.shared_bytes}};
    GivenArgument given{.is_left_out = value.empty(),
                        .keeps_initial_value = value.is_null() && is_value && !parameter.initial.empty(),
                        .has_fill = value.contains("fill")};
    if (given.keeps_initial_value) value = value_json(parameter.type, parameter.initial.data());
    given.argument = is_value && value.is_null()
                         ? Argument{.bytes = std::vector<std::byte>(parameter.type.size)}
                         : bind_argument(parameter, value, launch.root);

    if (is_value) find_scalars(parameter.type, value, 0, parameter.name, given.scalars);
    if (parameter.kind == Parameter::Kind::image && !value.is_null())
        given.image = read_image(parameter, value, launch.root);
    if (parameter.kind != Parameter::Kind::buffer) return given;
    given.fields = struct_fields(parameter, value);
    const bool is_random = given.argument.fill.kind == Fill::Kind::random;
    const bool is_iota = given.argument.fill.kind == Fill::Kind::iota;
    for (const auto& [field, is_used] :
         {std::pair{"min", is_random || is_iota}, {"max", is_random}, {"step", is_iota}}) {
        if (!is_used && value.contains(field)) given.unused_fields.emplace_back(field);
    }
    return given;
}

}  // namespace

std::vector<GivenScalar> scalars_in(const Parameter& buffer, const Json& fields, std::uint64_t bytes) {
    std::vector<GivenScalar> scalars;
    const bool is_struct = buffer.type.shape == DataType::Shape::record;
    for (std::uint64_t i = 0; i * buffer.type.size < bytes; ++i) {
        find_scalars(buffer.type, is_struct ? fields : Json(), i * buffer.type.size,
                     is_struct && i == 0 ? buffer.name : fmt::format("{}[{}]", buffer.name, i), scalars);
    }
    return scalars;
}

std::vector<GivenArgument> read_arguments(const Signature& signature, const Launch& launch) {
    std::vector<GivenArgument> all;
    for (Json& value : order_arguments(signature, launch.args))
        all.push_back(read_argument(signature.parameters[all.size()], std::move(value), launch));
    return all;
}

}  // namespace perfcast
