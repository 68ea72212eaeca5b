#include "data/instrument/runtime.hpp"

#include "data/measure/reach_record.hpp"
#include "support/text.hpp"

namespace perfcast::data::instrument {
namespace {

constexpr auto space_names =
    std::to_array<std::string_view>({"global", "constant", "local", "private", "generic"});

constexpr std::string_view declarations = R"(// Instrumented by perfgen. Each kernel takes two more buffers:
//   perfcast_record  a perfcast_reach for each original parameter, and one more. Set each buffer's `bytes`, every
//                    `lowest` to INT_MAX and every `highest` to INT_MIN. Afterwards they bound the elements that were
//                    accessed, and the last `highest` is 1 if an access left an array or an image, was misaligned,
//                    or had no buffer.
//   perfcast_spare   {spare} bytes, which take the accesses that are out of bounds.
typedef struct {{ long bytes; int lowest, highest; }} perfcast_reach;

typedef struct {{
    volatile global perfcast_reach* record;
    uint parameters;
    ulong start[{regions}];
    long bytes[{regions}];
    int element_bytes[{regions}];
    ulong spare[4];
}} perfcast_context;

// The top ten bits of a virtual address name its region, which starts in the middle of the rest.
ulong perfcast_region(perfcast_context* c, int bits, uint region, long bytes, int element_bytes, int may_be_null,
                      ulong start)
{{
    c->start[region] = start;
    c->bytes[region] = bytes;
    c->element_bytes[region] = element_bytes;
    return may_be_null && start == 0 ? 0 : (2 * (ulong)region + 3) << (bits - 11);
}}

void perfcast_out_of_bounds(perfcast_context* c)
{{
    c->record[c->parameters].highest = 1;
}}

int perfcast_element(long offset, long size)
{{
    long index = (offset < 0 ? offset - size + 1 : offset) / size;
    return index < INT_MIN ? INT_MIN : index > INT_MAX ? INT_MAX : (int)index;
}}

ulong perfcast_guard(perfcast_context* c, int bits, ulong spare, long bytes, int alignment, ulong address)
{{
    uint region = (uint)(address >> (bits - 10)) - 1;
    // A GPU faults on a misaligned access.
    bool is_misaligned = region < c->parameters && (address & (alignment - 1)) != 0;
    if (region >= {regions} || c->element_bytes[region] == 0 || is_misaligned) {{
        perfcast_out_of_bounds(c);
        return spare;
    }}
    long offset = address - ((2 * (ulong)region + 3) << (bits - 11)), size = c->element_bytes[region];
    bool fits = offset >= 0 && bytes <= c->bytes[region] - offset;
    if (region < c->parameters) {{
        volatile global perfcast_reach* reach = c->record + region;
        if (offset < reach->lowest * size)
            atomic_min(&reach->lowest, perfcast_element(offset, size));
        if (offset + bytes > (reach->highest + 1L) * size)
            atomic_max(&reach->highest, perfcast_element(offset + bytes - 1, size));
    }} else if (!fits) {{
        perfcast_out_of_bounds(c);
    }}
    return fits ? c->start[region] + offset : spare;
}}
)";

constexpr std::string_view space_guard = R"(
ulong {name}(perfcast_context* c, long bytes, int alignment, ulong address)
{{
    return perfcast_guard(c, {bits}, c->spare[{spare}], bytes, alignment, address);
}}
)";

constexpr std::string_view index_guard = R"(
long perfcast_index(perfcast_context* c, long length, long index)
{
    if (index >= 0 && index < length)
        return index;
    perfcast_out_of_bounds(c);
    return 0;
}
)";

constexpr std::string_view pointer_step = R"(
ulong perfcast_step(ulong stride, ulong steps, ulong address)
{
    return address + stride * steps;
}
)";

constexpr std::string_view texel_guard = R"(
{type} perfcast_texel_{type}(perfcast_context* c, {type} size, {type} at)
{{
    if ({inside})
        return at;
    perfcast_out_of_bounds(c);
    return 0;
}}
)";

constexpr std::string_view copy_guard = R"(
event_t {name}({to} {type}* to, const {from} {type}* from, size_t count, {stride_parameter}event_t event, perfcast_context* c)
{{
    long packed = min((ulong)count, 1UL << 31) * sizeof({type});
    long spread = packed + (packed - sizeof({type})) * (min((ulong){stride}, 1UL << 24) - 1);
    ulong safe_to = count ? perfcast_{to}(c, {to_bytes}, sizeof({type}), (ulong)to) : c->spare[{to_spare}];
    ulong safe_from = count ? perfcast_{from}(c, {from_bytes}, sizeof({type}), (ulong)from) : c->spare[{from_spare}];
    if (safe_to == c->spare[{to_spare}] || safe_from == c->spare[{from_spare}])
        count = 0;
    return async_work_group_{strided}copy(({to} {type}*)safe_to, (const {from} {type}*)safe_from, count, {stride_argument}event);
}}
)";

std::size_t index_of(Space space) {
    return static_cast<std::size_t>(space);
}

std::string pointer_bits(Space space) {
    return fmt::format("8 * sizeof({} char*)", space_names[index_of(space)]);
}

/// In the widest vectors, which are aligned for anything.
std::uint64_t spare_length(const Needs& needs, Space space) {
    return (needs.widest_access[index_of(space)] + 127) / 128;
}

std::string copy_code(const Copy& copy) {
    const Space to = copy.to_local ? Space::local : Space::global;
    const Space from = copy.to_local ? Space::global : Space::local;
    using fmt::arg;
    return fmt::format(
        copy_guard, arg("name", copy.name()), arg("type", copy.element), arg("to", space_names[index_of(to)]),
        arg("from", space_names[index_of(from)]), arg("to_spare", index_of(to)),
        arg("from_spare", index_of(from)), arg("to_bytes", copy.to_local ? "packed" : "spread"),
        arg("from_bytes", copy.to_local ? "spread" : "packed"),
        arg("stride", copy.is_strided ? "stride" : "1"), arg("strided", copy.is_strided ? "strided_" : ""),
        arg("stride_parameter", copy.is_strided ? "size_t stride, " : ""),
        arg("stride_argument", copy.is_strided ? "stride, " : ""));
}

}  // namespace

std::string guard_name(Space space) {
    return fmt::format("perfcast_{}", space_names[index_of(space)]);
}

std::string region_opening(Space space, unsigned region, const std::string& bytes,
                           std::uint64_t element_bytes) {
    return fmt::format("perfcast_region(perfcast, {}, {}, {}, {}, {:d}, (ulong)(", pointer_bits(space),
                       region, bytes, element_bytes, space == Space::global);
}

std::string Copy::name() const {
    return fmt::format("perfcast_{}copy_{}_to_{}", is_strided ? "strided_" : "", element,
                       to_local ? "local" : "global");
}

std::string runtime_code(const Needs& needs) {
    using fmt::arg;
    std::string code =
        fmt::format(declarations, arg("spare", spare_bytes), arg("regions", std::max(needs.regions, 1U)));
    for (const Space space :
         {Space::global, Space::constant, Space::local, Space::private_, Space::generic}) {
        if (spare_length(needs, space) == 0) continue;
        if (space == Space::constant)
            code += fmt::format("\nconstant long16 perfcast_zeros[{}] = {{(long16)(0)}};\n",
                                spare_length(needs, space));
        code += fmt::format(space_guard, arg("name", guard_name(space)), arg("bits", pointer_bits(space)),
                            arg("spare", index_of(space == Space::generic ? Space::global : space)));
    }
    if (needs.checks_indices) code += index_guard;
    if (needs.steps_pointers) code += pointer_step;
    for (const unsigned width : needs.texel_widths) {
        const std::string_view lanes = width == 4 ? ".xyz" : "";
        code += fmt::format(
            texel_guard, arg("type", width == 1 ? "int" : fmt::format("int{}", width)),
            arg("inside", fmt::format("{0}(at{1} >= 0 && at{1} < size{1})", width == 1 ? "" : "all", lanes)));
    }
    for (const Copy& copy : needs.copies) code += copy_code(copy);
    return code;
}

std::string kernel_prologue(const Needs& needs, unsigned parameters) {
    std::string code = fmt::format(
        "\n    perfcast_context perfcast_state = {{perfcast_record, {}}}, *perfcast = &perfcast_state;"
        "\n    perfcast->spare[0] = (ulong)perfcast_spare;",
        parameters);
    if (spare_length(needs, Space::constant) > 0) code += "\n    perfcast->spare[1] = (ulong)perfcast_zeros;";
    for (const Space space : {Space::local, Space::private_}) {
        if (spare_length(needs, space) == 0) continue;
        code += fmt::format(
            "\n    {0} long16 perfcast_{0}_spare[{1}];\n    perfcast->spare[{2}] = "
            "(ulong)perfcast_{0}_spare;",
            space_names[index_of(space)], spare_length(needs, space), index_of(space));
    }
    return code;
}

}  // namespace perfcast::data::instrument
