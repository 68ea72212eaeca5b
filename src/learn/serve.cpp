// Answers `ModelClient`: a prompt and the analysis in, a time out.
#include "core/text.hpp"
#include "core/worker_pool.hpp"
#include "learn/memory.hpp"
#include "learn/regressor.hpp"
#include "learn/run_folder.hpp"
#include "learn/start.hpp"
#include "perfcast/json.hpp"
#include "prompt/prompt.hpp"

namespace perfcast {
namespace learn {
namespace {

constexpr std::string_view memory_advice = "use a smaller model";
/// Below this width, waking a thread or a GPU takes longer than the work.
constexpr std::int64_t least_parallel_width = 256;

WeightSource read_trained_weights(const std::filesystem::path& folder) {
    const std::filesystem::path file = folder / model_file::weights;
    if (!std::filesystem::exists(file)) {
        refuse(ErrorCode::bad_model,
               "'{}' has no {}; if its training ended within the first epoch, run that again to resume",
               folder.string(), model_file::weights);
    }
    return {.weights = read_weights_file(file), .origin = file};
}

Regressor load_regressor(const ModelConfig& config, const WeightSource& source) {
    if (config.arch != "codegen")
        refuse(ErrorCode::bad_model, "the model is of the unknown kind '{}'; upgrade perfcast",
               excerpt(config.arch));
    std::vector<ParameterSpec> specs = Regressor::specs(config);
    for (ParameterSpec& spec : specs) spec.is_trained = false;
    const bool is_small = parse_codegen_config(config.transformer, "").width < least_parallel_width;
    use_threads(is_small ? 1 : 0);
    const Placement placement =
        choose_placement(is_small ? Backend::cpu : Backend::automatic, Precision::automatic);
    if (placement.device.is_cpu()) require_memory(parameter_bytes(specs, placement), memory_advice);
    const auto find = [&](const ParameterSpec& spec) { return source.read(spec.name, spec.shape); };
    return {config, make_parameters(specs, placement, 0, find), placement};
}

class Server {
public:
    explicit Server(const std::filesystem::path& folder)
        : Server(folder, read_model_config(folder), read_trained_weights(folder)) {}

    Json answer(const Json& request) {
        if (request.empty()) return request;
        Sample sample{.estimate = std::log2(request.at("estimate_us").get<float>())};
        for (const std::string& name : features_) {
            if (!request.at("features").contains(name))
                refuse(ErrorCode::bad_model, "the model needs the feature '{}', which this perfcast lacks",
                       excerpt(name));
            sample.features.push_back(request["features"][name]);
        }
        Json answer;
        const double time = std::exp2(predict(request.at("prompt"), sample, answer).item<double>());
        if (!std::isnormal(time))
            refuse(ErrorCode::bad_model, "the model gave no finite time; its training may have diverged");
        answer["time_us"] = time;
        answer["time_interval_us"] = {time * validation_.interval[0], time * validation_.interval[1]};
        return answer;
    }

private:
    Tensor predict(const std::string& text, Sample& sample, Json& answer) {
        const std::vector<Token> tokens = tokenizer_.encode(text);
        Batch batch{.samples = {&sample}};
        if (std::ssize(tokens) > model_.shape().context) {
            const std::string fault =
                fmt::format("the prompt has more than the model's {} tokens", model_.shape().context);
            const auto& correction = model_.correction();
            if (!correction)
                refuse(ErrorCode::limit_exceeded, "{}; shorten the source, or predict without --model",
                       fault);
            answer["warning"] = fault + ", so the model read only the analysis";
            return correction->predict(correction->read(batch.samples));
        }
        const std::vector<Token> opening =
            tokenizer_.encode(std::string_view(text).substr(0, prompt::opening_length(text)));
        const auto own =
            std::mismatch(tokens.begin(), tokens.end() - 1, opening.begin(), opening.end()).first;
        batch.prefix = {tokens.begin(), own};
        sample.tokens.assign(own, tokens.end());
        return model_.predict(batch, &cache_);
    }

    Server(const std::filesystem::path& folder, const ModelConfig& config, const WeightSource& source)
        : features_(config.features),
          validation_(read_validation(source)),
          model_(load_regressor(config, source)),
          tokenizer_(load_tokenizer(folder, model_.shape().vocabulary)) {}

    std::vector<std::string> features_;
    Validation validation_;
    Regressor model_;
    Tokenizer tokenizer_;
    PrefixCache cache_;
};

}  // namespace
}  // namespace learn

void serve_model(const std::filesystem::path& model) {
    std::optional<learn::Server> server;
    WorkerPool::serve([&](const std::string& request) {
        Json answer;
        try {
            learn::with_torch_errors(
                [&] {
                    if (!server) server.emplace(model);
                    answer = server->answer(Json::parse(request));
                },
                learn::memory_advice);
        } catch (const Error& error) {
            answer = to_json(error);
        }
        return to_line(answer);
    });
}

}  // namespace perfcast
