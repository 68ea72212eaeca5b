#include "predict/model_folder.hpp"

#include "core/files.hpp"
#include "core/parse_json.hpp"
#include "core/text.hpp"
#include "perfcast/json.hpp"
#include "perfcast/version.hpp"

namespace perfcast {
namespace {

namespace fs = std::filesystem;

constexpr int format_version = 1;
/// Ours are under one key, so that Hugging Face's library can still read the rest.
constexpr const char* own_key = "perfcast";

ModelConfig parse_config(Json json) {
    const Json own = std::move(json[own_key]);
    json.erase(own_key);
    const Json& clock = own.at("clock_mhz");
    return {.transformer = std::move(json),
            .arch = own.at("arch"),
            .head = own.at("head"),
            .lora_rank = own.at("lora_rank"),
            .padding_token = own.at("padding_token"),
            .floor = own.at("floor"),
            .features = own.at("features"),
            .features_version = own.at("features_version"),
            .provenance = {.device = parse_device_profile(own.at("profile")),
                           .is_profile_guessed = own.at("is_profile_guessed"),
                           .conditions = {.cache = parse_cache(own.at("cache").get<std::string>()),
                                          .timer = parse_timer(own.at("timer").get<std::string>()),
                                          .clock_mhz = clock.is_null() ? std::nullopt
                                                                       : std::optional(clock.get<double>())}},
            .training = own.at("training")};
}

}  // namespace

bool Provenance::is_device(std::string_view name, const fs::path& root) const {
    const auto is_own = [&](std::string_view other) {
        const auto equals = [key = to_lower(trim(other))](const std::string& own) {
            return to_lower(own) == key;
        };
        return equals(device.id) || equals(device.name) || std::ranges::any_of(device.aliases, equals);
    };
    if (is_own(name)) return true;
    try {
        const Device asked = find_device(name, root);
        return is_own(asked.id) || is_own(asked.name);
    } catch (const Error& error) {
        if (error.code() != ErrorCode::unknown_device) throw;
        return false;
    }
}

Json read_config_json(const fs::path& folder) {
    const fs::path file = folder / model_file::config;
    return parse_json(decode_text(read_file(file, "the model's config")), file.string(),
                      ErrorCode::bad_model);
}

bool has_model_config(const fs::path& folder) {
    return fs::is_regular_file(folder / model_file::config) && read_config_json(folder).contains(own_key);
}

ModelConfig read_model_config(const fs::path& folder) {
    if (!has_model_config(folder)) {
        refuse(ErrorCode::bad_model, "'{}' {}; name a folder that `perftrain fit` wrote", folder.string(),
               fs::exists(folder) ? "is not a perfcast model" : "does not exist");
    }
    const fs::path file = folder / model_file::config;
    const Json json = read_config_json(folder);
    try {
        if (const Json& found = json[own_key].at("format_version"); found != format_version) {
            refuse(ErrorCode::bad_model,
                   "it has format_version {}, and this perfcast reads {}; upgrade perfcast", to_line(found),
                   format_version);
        }
        return parse_config(json);
    } catch (const Json::exception& error) {
        refuse(ErrorCode::bad_model, "'{}' is damaged: {}", file.string(), error.what());
    } catch (const Error& error) {
        refuse(ErrorCode::bad_model, "'{}': {}", file.string(), error.what());
    }
}

Json to_json(const ModelConfig& config) {
    const Provenance& provenance = config.provenance;
    const auto& clock = provenance.conditions.clock_mhz;
    Json json = config.transformer;
    json[own_key] = {{"format_version", format_version},
                     {"written_by", version()},
                     {"arch", config.arch},
                     {"device", provenance.device.id},
                     {"cache", to_string(provenance.conditions.cache)},
                     {"timer", to_string(provenance.conditions.timer)},
                     {"clock_mhz", clock ? Json(*clock) : Json()},
                     {"head", config.head},
                     {"lora_rank", config.lora_rank},
                     {"padding_token", config.padding_token},
                     {"floor", config.floor},
                     {"features_version", config.features_version},
                     {"features", config.features},
                     {"training", config.training},
                     {"is_profile_guessed", provenance.is_profile_guessed},
                     {"profile", to_json(provenance.device)}};
    return json;
}

}  // namespace perfcast
