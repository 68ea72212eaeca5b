// Plans the second round, from the times of the first.
#include <unordered_map>

#include "core/hash.hpp"
#include "core/text.hpp"
#include "generate/missing_times.hpp"
#include "generate/planning.hpp"

namespace perfcast {
namespace {

using Part = Dataset::Part;
using generating::Timed;

std::unordered_map<std::string, std::vector<Timed>> first_round_times(const Dataset& dataset) {
    std::unordered_map<std::string, std::vector<Timed>> times;
    Json cache;
    dataset.for_each(Part::rows, [&](const Json& row) {
        if (!row.contains("time_us") || row.value("round", "") != "sample") return;
        // Warm and cold times lie on different lines.
        if (cache.is_null()) cache = row.at("cache");
        if (cache != row.at("cache")) return;
        double groups = 1;
        for (std::size_t d = 0; d < row.at("global").size(); ++d)
            groups *= row["global"][d].get<double>() / row.at("local").at(d).get<double>();
        times[row.at("series")].push_back({.groups = groups, .time = row["time_us"]});
    });
    return times;
}

const Json& settings_of(const Dataset& dataset, const Json& id) {
    for (const Json& step : dataset.header().at("steps")) {
        if (step.at("options").value("id", Json()) == id) return step["options"];
    }
    refuse(ErrorCode::bad_dataset, "'{}' no longer has the settings {} that it was planned with",
           dataset.folder().string(), id.dump());
}

}  // namespace

void rebalance(const std::filesystem::path& dataset, const PlanningHost& host) {
    auto times = first_round_times(Dataset(dataset));
    dataset::Writer writer(dataset);
    const dataset::IdSet done(writer.file(Part::planning));
    std::size_t count = 0;
    writer.for_each(Part::planning, [&](const Json& entry) { count += entry.contains("series") ? 1 : 0; });

    dataset::JournalReader entries(writer.file(Part::planning));
    const auto unit = [&](std::size_t /*position*/) -> std::optional<generating::Unit> {
        Json entry;
        while (!entry.contains("series")) entry = entries.next().value();
        const Word id = hash_text("rebalance", dataset::id_of(entry));
        Json wanted = Json::object();
        for (const auto& [series, fields] : entry["series"].items()) {
            const std::vector<Timed> measured = std::move(times[series]);
            const std::vector<std::uint64_t> groups = generating::groups_for_missing_times(measured);
            if (groups.empty()) continue;
            wanted[series] = fields;
            wanted[series]["groups"] = groups;
            for (const Timed& point : measured) wanted[series]["measured"].push_back(point.groups);
        }
        if (wanted.empty() || done.contains(id)) return std::nullopt;

        const StoredKernel& kernel = writer.kernel(entry.at("kernel_id"));
        const Json record{{"code", kernel.code}, {"defines", kernel.defines}, {"options", kernel.options}};
        return generating::Unit{.id = id,
                                .name = kernel.source,
                                .family = kernel.family,
                                .request = {{"settings", settings_of(writer, entry.at("settings"))},
                                            {"record", record},
                                            {"kernel", kernel.signature.name},
                                            {"extend", wanted}}};
    };
    generating::run_planning(writer, count, unit, host, "rebalancing");
}

}  // namespace perfcast
