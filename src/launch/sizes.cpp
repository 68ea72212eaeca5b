#include "launch/sizes.hpp"

#include "launch/expression.hpp"
#include "perfcast/flags.hpp"
#include "support/numbers.hpp"
#include "support/text.hpp"

namespace perfcast {
namespace {

std::vector<std::string> split_sizes(std::string_view text) {
    const std::string lower = to_lower(trim(text));
    const auto sizes = split(lower, lower.starts_with("0x") ? "," : ",x*");
    return {sizes.begin(), sizes.end()};
}

/// Each dimension's number or expression.
std::vector<std::string> sides_of(std::string_view text) {
    std::vector<std::string> plain = split_sizes(text);
    if (std::ranges::all_of(plain, [](const std::string& side) { return parse_number(side).has_value(); })) {
        const std::vector<std::uint64_t> sizes = parse_sizes(text);
        std::ranges::transform(sizes, plain.begin(), [](std::uint64_t size) { return std::to_string(size); });
        return plain;
    }
    const auto sides = split_list(text);
    return {sides.begin(), sides.end()};
}

}  // namespace

std::vector<std::uint64_t> sizes_of(const Json& value, std::string_view what) {
    if (value.is_string()) return sizes_of(Json(split_sizes(value.get_ref<const std::string&>())), what);
    if (!value.is_array()) return sizes_of(Json::array({value}), what);
    if (value.empty() || value.size() > 3) {
        refuse(ErrorCode::invalid_launch, "{} has {} numbers; give 1 to 3", what, value.size());
    }
    std::vector<std::uint64_t> sizes;
    for (const Json& size : value) sizes.push_back(to_count(size, what, 1, ErrorCode::invalid_launch));
    return sizes;
}

std::vector<std::uint64_t> parse_sizes(std::string_view text) {
    return sizes_of(Json(text), "a size");
}

std::vector<std::uint64_t> parse_offset(const Json& value) {
    if (value.is_string()) {
        const auto& text = value.get_ref<const std::string&>();
        if (to_lower(trim(text)).starts_with("0x"))
            refuse(
                ErrorCode::invalid_launch,
                "the global offset '{}' may be one number or several; write decimal numbers between commas",
                excerpt(text));
        return parse_offset(split_sizes(text));
    }
    if (!value.is_array()) return parse_offset(Json::array({value}));
    if (value.empty() || value.size() > 3)
        refuse(ErrorCode::invalid_launch, "the global offset has {} numbers; give 1 to 3", value.size());
    std::vector<std::uint64_t> offset;
    for (const Json& each : value)
        offset.push_back(to_count(each, "the global offset", 0, ErrorCode::invalid_launch));
    return offset;
}

std::string global_size_of(std::string_view grid, std::string_view block) {
    std::vector<std::string> groups = sides_of(grid);
    std::vector<std::string> items = sides_of(block.empty() ? "local_x, local_y, local_z" : block);
    if (block.empty()) items.resize(groups.size(), "1");
    groups.resize(std::max(groups.size(), items.size()), "1");
    items.resize(groups.size(), "1");
    for (std::size_t d = 0; d < groups.size(); ++d)
        groups[d] = fmt::format("({}) * ({})", groups[d], items[d]);
    return fmt::to_string(fmt::join(groups, ", "));
}

}  // namespace perfcast
