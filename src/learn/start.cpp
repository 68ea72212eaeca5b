#include "learn/start.hpp"

#include "core/hash.hpp"
#include "core/text.hpp"
#include "hub/download.hpp"
#include "learn/codegen_config.hpp"
#include "prompt/prompt.hpp"

namespace perfcast::learn {
namespace {

namespace fs = std::filesystem;

Json read_transformer_config(const fs::path& folder) {
    const fs::path file = folder / model_file::config;
    Json config = has_model_config(folder) ? read_model_config(folder).transformer : read_config_json(folder);
    parse_codegen_config(config, fmt::format("'{}'", file.string()));
    // These describe the files that it came with, and not the ones that we write.
    for (const char* field : {"architectures", "torch_dtype", "dtype", "_name_or_path"}) config.erase(field);
    return config;
}

/// Training changes every part of a tensor, so the start of each is enough.
Word fingerprint_of(const Weights& weights) {
    constexpr std::size_t sampled_bytes = 4096;
    Word hash = 0;
    for (const auto& [name, tensor] : weights.tensors)
        hash = hash_text({reinterpret_cast<const char*>(tensor.bytes.data()),
                          std::min(tensor.bytes.size(), sampled_bytes)},
                         hash);
    return hash;
}

Start from_pretrained(const FitOptions& options, const Reporter& reporter) {
    const auto show = [&](std::string_view file, std::uint64_t done, std::uint64_t total) {
        reporter.progress(file, done >> 10U, total >> 10U, "in KiB");
    };
    const fs::path folder = find_pretrained(options.pretrained, show, read_transformer_config);
    if (std::error_code ignored; fs::equivalent(folder, options.output, ignored))
        refuse(ErrorCode::bad_model, "'{}' is both --pretrained and the output; name another output",
               folder.string());
    Json config = read_transformer_config(folder);
    const CodeGenConfig shape = parse_codegen_config(config, "");
    Tokenizer tokenizer = load_tokenizer(folder, shape.vocabulary);
    Weights weights = read_weights(folder);
    for (const auto& [name, tensor] : weights.tensors) {
        if (name.ends_with(fmt::format("h.{}.ln_1.weight", shape.layers)))
            refuse(ErrorCode::bad_model, "'{}' has {}, so more layers than its config says", folder.string(),
                   name);
    }
    const Word fingerprint = fingerprint_of(weights);
    return {.transformer = std::move(config),
            .tokenizer = std::move(tokenizer),
            .pretrained = WeightSource{.weights = std::move(weights), .origin = folder},
            .fingerprint = fingerprint,
            .earlier = has_model_config(folder) ? std::optional(read_model_config(folder)) : std::nullopt};
}

Start from_scratch(const FitOptions& options, std::span<const KernelExamples> training) {
    Json config = scratch_config(options.size);
    std::vector<std::string> texts;
    for (const KernelExamples& kernel : training)
        texts.push_back(kernel.opening + kernel.examples.front().ending);
    Tokenizer tokenizer = Tokenizer::learn(texts, prompt::phrases(), config["vocab_size"]);
    config["vocab_size"] = tokenizer.size();
    config["bos_token_id"] = config["eos_token_id"] = tokenizer.end_of_text();
    return {.transformer = std::move(config), .tokenizer = std::move(tokenizer)};
}

}  // namespace

Start choose_start(const FitOptions& options, std::span<const KernelExamples> training,
                   const Reporter& reporter) {
    if (options.pretrained.empty() && options.lora_rank > 0)
        refuse(ErrorCode::bad_argument, "LoRA adapts a pretrained model; name one");
    Start start =
        options.pretrained.empty() ? from_scratch(options, training) : from_pretrained(options, reporter);
    if (options.dropout)
        start.transformer["embd_pdrop"] = start.transformer["resid_pdrop"] = *options.dropout;
    return start;
}

Tokenizer load_tokenizer(const fs::path& folder, std::int64_t vocabulary) {
    Tokenizer tokenizer = Tokenizer::load(folder);
    if (std::cmp_greater(tokenizer.size(), vocabulary)) {
        refuse(ErrorCode::bad_model,
               "the tokenizer in '{}' has {} tokens, and the config only {}; are they of different models?",
               folder.string(), tokenizer.size(), vocabulary);
    }
    return tokenizer;
}

}  // namespace perfcast::learn
