// Finds the kernels and launch records that the user named, and plans those that a data set lacks.
#include <fstream>
#include <set>

#include "core/files.hpp"
#include "core/hash.hpp"
#include "core/line_reader.hpp"
#include "core/parse_json.hpp"
#include "core/text.hpp"
#include "generate/planning.hpp"
#include "perfcast/corpus.hpp"
#include "perfcast/json.hpp"

namespace perfcast {
namespace {

namespace fs = std::filesystem;

struct Input {
    std::string name;  ///< without the folders that lead to it on this machine
    fs::path root;
    Json record;  ///< only what decides the source
    Json given;   ///< the launch records, if any
    Word hash = 0;
};

class Inputs {
public:
    explicit Inputs(const PlanOptions& options) : options_(&options) {}

    void add(const fs::path& path) {
        if (fs::is_directory(path)) {
            add_folder(path);
        } else if (!fs::exists(path)) {
            refuse(ErrorCode::file_error, "'{}' does not exist", path.string());
        } else if (const std::string extension = to_lower(path.extension().string());
                   extension == ".jsonl" || extension == ".json") {
            add_records(path);
        } else {
            add_source(path.parent_path(), path.filename());
        }
    }

    std::vector<Input> take() { return std::move(inputs_); }

private:
    void add_folder(const fs::path& folder) {
        std::set<fs::path> names;
        for (const auto& file :
             fs::recursive_directory_iterator(folder, fs::directory_options::skip_permission_denied)) {
            if (to_lower(file.path().extension().string()) == ".cl" && file.is_regular_file())
                names.insert(file.path().lexically_relative(folder));
        }
        if (names.empty())
            refuse(ErrorCode::file_error, "there are no .cl files under '{}'", folder.string());
        for (const fs::path& name : names) add_source(folder, name);
    }

    /// The command line's macros, folders and options come before a record's own.
    [[nodiscard]] Json source_fields(const Launch& launch) const {
        Json record = Json::object();
        if (launch.code) record["code"] = *launch.code;
        for (const fs::path& source : launch.sources) record["source"].push_back(source.string());
        if (launch.language == Language::opencl) record["language"] = "opencl";
        if (launch.language > Language::opencl) record["language"] = "cuda";
        record["defines"] = options_->defines;
        record["defines"].update(Json(launch.defines));
        record["options"] = options_->options;
        for (const std::string& option : launch.options) record["options"].push_back(option);
        for (const fs::path& folder : options_->include_dirs)
            record["include_dirs"].push_back(fs::absolute(folder).string());
        for (const fs::path& folder : launch.include_dirs) record["include_dirs"].push_back(folder.string());
        record["kernel"] = launch.kernel;
        return record;
    }

    void add_source(const fs::path& folder, const fs::path& name) {
        inputs_.push_back(
            {.name = name.string(), .root = folder, .record = source_fields({.sources = {name}})});
    }

    void add_records(const fs::path& path) {
        std::ifstream file(path, std::ios::binary);
        LineReader lines(file);
        const fs::path root = options_->source_root.value_or(path.parent_path());
        std::map<std::string, std::size_t> positions;
        while (const auto line = lines.next()) {
            const std::string place = fmt::format("{}:{}", path.string(), lines.number());
            Json record = parse_json(*line, place, ErrorCode::bad_record);
            Launch launch;
            try {
                launch = parse_launch(record, root);
            } catch (const Error& error) {
                refuse(error.code(), "{}: {}", place, error.what());
            }
            const Json source = source_fields(launch);
            const auto [position, is_new] = positions.try_emplace(to_line(source), inputs_.size());
            const fs::path name = launch.sources.empty() ? path.filename() : launch.sources.back();
            if (is_new)
                inputs_.push_back({.name = (name.is_absolute() ? name.filename() : name).string(),
                                   .root = root,
                                   .record = source});
            record.erase("code");
            inputs_[position->second].given.push_back(std::move(record));
        }
        if (positions.empty())
            refuse(ErrorCode::file_error, "'{}' holds no launch records, or cannot be read", path.string());
    }

    const PlanOptions* options_;
    std::vector<Input> inputs_;
};

/// Also hashes each input, by its text and not by where it lies.
std::vector<std::string> read_families(std::vector<Input>& inputs) {
    std::vector<std::string> texts;
    for (Input& input : inputs) {
        std::string& text = texts.emplace_back();
        try {
            for (const SourceFile& file : load_source(parse_launch(input.record, input.root)).files)
                text += file.text;
        } catch (const Error&) {
            text = input.name;  // Planning meets the same error, and records it.
        }
        const Json& record = input.record;
        input.hash = hash_text(to_line({fs::path(input.name).filename().string(), record["defines"],
                                        record["options"], record["kernel"], input.given}) +
                               text);
    }
    return find_families(texts);
}

}  // namespace

void plan(std::span<const fs::path> paths, const fs::path& folder, const PlanOptions& options,
          const PlanningHost& host) {
    const Json settings = describe(generating::make_settings(options, host.device));
    Inputs found(options);
    for (const fs::path& path : paths) found.add(path);
    std::vector<Input> inputs = found.take();
    // Over all the shards' kernels, so that they agree.
    const std::vector<std::string> families = read_families(inputs);

    dataset::Writer dataset(folder);
    if (options.measures_here && host.device) dataset.set_device(to_json(*host.device));
    dataset.set_shard(options.shard);
    dataset.log_step("plan", settings);
    const dataset::IdSet done(dataset.file(Dataset::Part::planning));
    std::vector<std::size_t> own;
    std::set<Word> seen;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        if (seen.insert(inputs[i].hash).second && options.shard.owns(seen.size() - 1)) own.push_back(i);
    }
    const auto unit = [&](std::size_t position) -> std::optional<generating::Unit> {
        const Input& input = inputs[own[position]];
        const Word id = hash_text(settings["id"].get<std::string>(), input.hash);
        if (done.contains(id)) return std::nullopt;
        Json request{{"settings", settings}, {"record", input.record}, {"root", input.root.string()}};
        if (!input.given.is_null())
            request.update({{"kernel", input.record["kernel"]}, {"adopt", input.given}});
        return generating::Unit{
            .id = id, .name = input.name, .family = families[own[position]], .request = std::move(request)};
    };
    generating::run_planning(dataset, own.size(), unit, host, "planning");
}

}  // namespace perfcast
