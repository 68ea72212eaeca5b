#include "host/recorder.hpp"

#include <ranges>

#include "core/text.hpp"
#include "perfcast/json.hpp"

namespace perfcast::host {
namespace {

/// Beyond these, only a kernel's first launch is recorded.
constexpr std::uint64_t most_data_bytes = 1ULL << 30U;
constexpr std::size_t most_groups = capturing::most_groups / 8;
constexpr std::size_t most_remembered = 100'000;
constexpr Word line_bytes = 128;

template <typename Value>
void append(std::string& key, const Value& value) {
    key.append(reinterpret_cast<const char*>(&value), sizeof value);
}

/// All that decides a launch's work, but for the contents of its buffers.
std::string shape_of(const BoundLaunch& launch) {
    std::string key;
    append(key, launch.invocation.range.global);
    append(key, launch.invocation.range.local);
    append(key, launch.invocation.shared_bytes);
    const KernelCode* code = launch.kernel->code();
    for (std::size_t i = 0; code != nullptr && i < code->uses.size(); ++i) {
        const Argument& argument = launch.invocation.arguments[i];
        const std::string_view bytes(reinterpret_cast<const char*>(argument.bytes.data()),
                                     argument.bytes.size());
        for (const auto& [offset, length] : code->uses[i].steering_bytes)
            key += bytes.substr(std::min<std::size_t>(offset, bytes.size()), length);
        if (!code->uses[i].needs_address) continue;
        // Which buffer it is does not matter, unless it may be too small or is also another argument.
        append(key, launch.allocations[i] ? launch.allocations[i]->size : 0);
        append(key, argument.address ? *argument.address % line_bytes : line_bytes);
        append(key, argument.image.size);
        const auto first =
            std::ranges::find(launch.allocations, launch.allocations[i]) - launch.allocations.begin();
        append(key, launch.allocations[i] ? first : -1);
        append(key, argument.address.value_or(0) - launch.invocation.arguments[first].address.value_or(0));
    }
    return key;
}

/// The first 16 kinds of launch, and then 8 for each doubling of their number.
bool is_sampled(std::uint64_t kind) {
    return kind % std::max<std::uint64_t>(std::bit_floor(kind) / 8, 1) == 0;
}

}  // namespace

bool Recorder::take(const BoundLaunch& launch) {
    History& history = histories_[launch.kernel];
    const std::string shape = shape_of(launch);
    std::string key = shape;
    for (const AllocationPointer& allocation : launch.steering()) {
        append(key, allocation->address);
        append(key, allocation->version);
    }
    std::optional<std::size_t> number;
    if (const auto known = history.numbers.find(key); known != history.numbers.end()) {
        number = known->second;
    } else {
        const bool has_room =
            !first_only_ && groups_ < most_groups && writer_.bytes_written() < most_data_bytes;
        if (history.kinds == 0 || (has_room && is_sampled(history.kinds)))
            number = record(launch, shape, history);
        ++history.kinds;
        if (number && history.numbers.size() < most_remembered) history.numbers[key] = *number;
    }
    const bool is_unlike = !number;
    if (is_unlike) {
        // The latest of the most similar.
        const double items = launch.invocation.range.item_count();
        number = std::ranges::min(history.groups | std::views::reverse, {}, [&](const Group& group) {
                     return std::pair(group.shape != shape, std::abs(group.items - items));
                 }).number;
    }
    capturing::GroupCount& count = journal_->board().groups[std::min(*number, capturing::most_groups - 1)];
    ++count.launches;
    count.unlike += is_unlike ? 1 : 0;
    return ++history.launches == 1;
}

std::optional<std::size_t> Recorder::record(const BoundLaunch& launch, const std::string& shape,
                                            History& history) {
    std::vector<std::string> doubts = launch.doubts;
    std::string data_doubt;
    for (const AllocationPointer& allocation : launch.steering()) {
        queue_->settle(*allocation, /*for_writing=*/false);
        if (data_doubt.empty()) data_doubt = allocation->doubt;
    }
    if (!data_doubt.empty()) {
        // Wrong data tells nothing that an earlier launch of this shape did not.
        if (std::ranges::find(history.groups, shape, &Group::shape) != history.groups.end())
            return std::nullopt;
        doubts.push_back("its branches or addresses depend on results that were not computed, since " +
                         data_doubt);
    }
    if (!journal_->host_doubt().empty()) doubts.push_back("before it, " + journal_->host_doubt());

    Json record = writer_.write(launch);
    // Equal contents make equal work, whichever values do not steer.
    Json contents = record.value("device_memory", Json::array());
    for (const Json& argument : record.value("args", Json::object())) {
        for (const char* field : {"file", "fill", "values"}) {
            if (argument.contains("count") && argument.contains(field)) contents.push_back(argument[field]);
        }
    }
    const std::string text = to_line(contents);
    for (const Group& group : history.groups) {
        if (group.shape == shape && group.text == text) return group.number;
    }
    record["first_launch"] = history.launches;
    if (!doubts.empty()) record["uncertain"] = doubts;
    journal_->write({{"launch", record}});
    history.groups.push_back(
        {.number = groups_, .shape = shape, .items = launch.invocation.range.item_count(), .text = text});
    return groups_++;
}

}  // namespace perfcast::host
