// What training starts from: a pretrained model, or a shape and a vocabulary learned from the data.
#pragma once

#include "learn/parameters.hpp"
#include "learn/samples.hpp"

namespace perfcast::learn {

struct Start {
    Json transformer;  ///< its config
    Tokenizer tokenizer;
    std::optional<WeightSource> pretrained;
    Word fingerprint = 0;                ///< tells pretrained weights of one shape apart
    std::optional<ModelConfig> earlier;  ///< where the pretrained model is one of ours, with a head
};

Start choose_start(const FitOptions& options, std::span<const KernelExamples> training,
                   const Reporter& reporter);

/// Refuses a tokenizer whose ids the model has no embeddings for.
Tokenizer load_tokenizer(const std::filesystem::path& folder, std::int64_t vocabulary);

}  // namespace perfcast::learn
