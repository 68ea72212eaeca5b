#include "predict/model_client.hpp"

#include <utility>

#include <unistd.h>

#include "core/beside.hpp"
#include "core/text.hpp"
#include "estimate/features.hpp"
#include "perfcast/json.hpp"

namespace perfcast {
namespace {

std::vector<std::string> runner_command(const WorkerOptions& options) {
    const std::filesystem::path runner =
        options.model_runner.empty() ? beside_this_program("perftrain") : options.model_runner;
    if (access(runner.c_str(), X_OK) != 0)
        refuse(ErrorCode::bad_model, "a language model needs '{}'; build perftrain too", runner.string());
    return {runner, "serve", std::filesystem::absolute(options.model)};
}

}  // namespace

Error parse_error(const Json& json) {
    return {parse_error_code(json["error"]["code"].get<std::string>()), json["error"]["message"]};
}

ModelClient::ModelClient(const WorkerOptions& options)
    : folder_(options.model),
      config_(read_model_config(folder_)),
      profile_(to_line(to_json(config_.provenance.device))),
      asked_for_(options.inputs),
      runner_(1, runner_command(options)) {
    ask(Json::object());
}

ModelInputs ModelClient::inputs() const {
    return {.prompt = true, .features = asked_for_.features || !config_.features.empty()};
}

std::vector<std::string> ModelClient::adapt(Launch& launch) const {
    const Provenance& known = config_.provenance;
    // The driver's name says more than a profile, which may only stand in.
    const Json measured_on = launch.extra.value("measured_on", Json());
    const bool is_measured_here = measured_on.is_string() && known.is_device(measured_on.get<std::string>());
    const std::string asked =
        launch.device.empty() && measured_on.is_string() ? measured_on.get<std::string>() : launch.device;
    if (!is_measured_here && !asked.empty() && !known.is_device(asked, launch.root)) {
        refuse(ErrorCode::unknown_device,
               "the model in '{}' was trained for {}, and knows nothing of '{}'; leave the device out, or "
               "train a "
               "model on that one's times",
               folder_.string(), known.device.name, excerpt(asked, 200));
    }
    launch.device = profile_;

    std::vector<std::string> warnings;
    const Conditions& own = known.conditions;
    const Conditions asked_under = std::exchange(launch.conditions, own);
    if (asked_under.cache != own.cache || asked_under.timer != own.timer ||
        (asked_under.clock_mhz && asked_under.clock_mhz != own.clock_mhz)) {
        warnings.push_back(
            fmt::format("the model answers only as its rows were measured: cache {}, timer {} and {}",
                        to_string(own.cache), to_string(own.timer),
                        own.clock_mhz ? fmt::format("{} MHz", *own.clock_mhz) : "a free clock"));
    }
    if (!config_.features.empty() && config_.features_version != features_version)
        warnings.emplace_back("the analysis has changed since the model was trained; train it again");
    return warnings;
}

Json ModelClient::ask(const Json& request) {
    runner_.send(0, to_line(request));
    const WorkerPool::Reply reply = runner_.receive().value();
    if (reply.status != WorkerPool::Reply::Status::answered) {
        refuse(ErrorCode::bad_model, "running the model in '{}' failed ({}); is there enough memory for it?",
               folder_.string(), reply.text.empty() ? "out of memory" : reply.text);
    }
    Json answer = Json::parse(reply.text);
    if (answer.contains("error")) throw parse_error(answer);
    return answer;
}

double ModelClient::time_of(const std::string& prompt) {
    return ask({{"prompt", prompt}, {"estimate_us", 1}}).at("time_us");
}

void ModelClient::answer(Json& prediction) {
    Prediction own = parse_prediction(prediction);
    const Json analytic = to_json(own);
    for (const auto& [field, value] : analytic.items()) prediction.erase(field);
    Json result;
    try {
        const Json times =
            ask({{"prompt", own.prompt}, {"features", own.features}, {"estimate_us", own.time_us}});
        for (auto& [name, rate] : own.throughput)
            rate.achieved *= own.time_us / times["time_us"].get<double>();
        own.time_us = times["time_us"];
        own.time_interval_us = times["time_interval_us"];
        if (times.contains("warning")) own.warnings.push_back(times["warning"]);
        own.model = config_.arch;
        own.assumptions.push_back(
            fmt::format("the time is the model's, and the rest is analysis{}",
                        config_.provenance.is_profile_guessed ? " on a guessed profile" : ""));
        if (!asked_for_.prompt) own.prompt.clear();
        if (!asked_for_.features) own.features.clear();
        result = to_json(own);
    } catch (const Error& error) {
        result = to_json(error);
    }
    result.update(prediction);
    prediction = std::move(result);
}

}  // namespace perfcast
