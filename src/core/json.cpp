#include "perfcast/json.hpp"

#include <charconv>
#include <cmath>

#include <fmt/format.h>

#include "core/files.hpp"
#include "core/value_json.hpp"

namespace perfcast {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Work, fp32_flops, fp64_flops, fp16_flops, int_ops, global_bytes_loaded,
                                   global_bytes_stored, constant_bytes_loaded, local_bytes_loaded,
                                   local_bytes_stored, private_bytes_loaded, private_bytes_stored,
                                   image_bytes_loaded, image_bytes_stored, atomics)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Counters, fp32_flops, fp64_flops, fp16_flops, int_ops, warp_instructions,
                                   active_lanes_pct, l1_bytes, l2_bytes, l2_read_bytes, l2_write_bytes,
                                   dram_bytes, dram_read_bytes, dram_write_bytes, l1_hit_pct, l2_hit_pct,
                                   shared_bank_conflicts, registers, spilled_registers,
                                   shared_bytes_per_group)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Occupancy, groups_per_sm, theoretical_pct, achieved_pct, waves, limited_by)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Roofline, bound, fp32_intensity, fp64_intensity, int_intensity,
                                   fp32_balance, fp64_balance, int_balance)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Throughput, achieved, peak)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BufferNeed, min_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Finding, kind, file, line, code, message, share_pct)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Prediction, kernel, device, device_name, global, local, cache, timer,
                                   clock_mhz, time_us, time_interval_us, bottleneck, terms_us, roofline,
                                   throughput, occupancy, work, counters, buffers, findings, assumptions,
                                   warnings, model)

namespace {

void tidy_numbers(Json& json) {
    if (json.is_structured()) {
        for (Json& item : json) tidy_numbers(item);
    }
    if (!json.is_number_float()) return;
    auto value = json.get<double>();
    if (std::abs(value) < 1e5) {
        const std::string digits = fmt::format("{:.6g}", value);
        std::from_chars(digits.data(), digits.data() + digits.size(), value);
    } else {
        value = std::round(value);
    }
    json = whole_or_real(value);
}

}  // namespace

Json to_json(const Prediction& prediction) {
    Json json = prediction;
    if (!prediction.prompt.empty()) json["prompt"] = prediction.prompt;
    if (!prediction.features.empty()) json["features"] = prediction.features;
    tidy_numbers(json);
    return json;
}

Json to_json(const Error& error) {
    return {{"error", {{"code", to_string(error.code())}, {"message", error.what()}}}};
}

Prediction parse_prediction(const Json& json) {
    auto prediction = json.get<Prediction>();
    // A record's own fields are carried along, and may have these names.
    if (const Json prompt = json.value("prompt", Json()); prompt.is_string()) prediction.prompt = prompt;
    if (const Json features = json.value("features", Json());
        features.is_object() && std::ranges::all_of(features, &Json::is_number))
        prediction.features = features;
    return prediction;
}

std::string to_line(const Json& json) {
    return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

void write_json(const Json& json, const std::filesystem::path& file) {
    replace_file(file, json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n');
}

}  // namespace perfcast
