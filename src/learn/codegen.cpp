#include "learn/codegen.hpp"

#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/dropout.h>
#include <ATen/ops/embedding.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/ones_like.h>
#include <ATen/ops/polar.h>
#include <ATen/ops/pow.h>
#include <ATen/ops/scaled_dot_product_attention.h>
#include <ATen/ops/silu.h>
#include <ATen/ops/view_as_complex.h>
#include <ATen/ops/view_as_real.h>
#include <fmt/format.h>

namespace perfcast::learn {
namespace {

constexpr double rotary_base = 10000;

std::string block_name(std::int64_t layer, std::string_view part) {
    return fmt::format("transformer.h.{}.{}", layer, part);
}

/// In FP32, as the checkpoints were trained. The dimensions that do not turn get a factor of one.
Tensor make_turns(const CodeGenConfig& config) {
    const Tensor pairs = at::arange(0, config.head_width(), 2, at::kLong);
    const Tensor speeds =
        at::pow(rotary_base, pairs.div(config.rotary)).reciprocal().mul(pairs.lt(config.rotary));
    const Tensor angles = at::arange(config.context, at::kFloat).outer(speeds);
    return at::polar(at::ones_like(angles), angles).view({config.context, 1, 1, -1});
}

/// From [tokens, partitions, heads in each, head width].
Tensor rotate(const Tensor& heads, const Tensor& turns) {
    const Tensor pairs = at::view_as_complex(heads.to(at::kFloat).unflatten(3, {-1, 2}));
    return at::view_as_real(pairs.mul(turns)).flatten(3).to(heads.scalar_type());
}

Tensor activate(Activation activation, const Tensor& input) {
    switch (activation) {
    case Activation::gelu_tanh: return at::gelu(input, "tanh");
    case Activation::gelu: return at::gelu(input);
    case Activation::quick_gelu: return input.mul(input.mul(1.702).sigmoid());
    case Activation::relu: return input.relu();
    case Activation::silu: return at::silu(input);
    case Activation::tanh: break;
    }
    return input.tanh();
}

}  // namespace

struct CodeGen::BlockCall {
    const Block* block = nullptr;
    const Layout* layout = nullptr;
    Tensor turns;
    bool only_last = false;
    std::optional<Word> dropout_seed;
    PrefixCache::Layer* cache = nullptr;
};

std::vector<ParameterSpec> CodeGen::specs(const CodeGenConfig& config, unsigned lora_rank) {
    std::vector<ParameterSpec> all;
    const auto add = [&](std::string name, std::vector<std::int64_t> shape, double mean, double deviation) {
        all.push_back({std::move(name), std::move(shape), mean, deviation, lora_rank == 0, true});
    };
    const auto add_norm = [&](const std::string& name) {
        add(name + ".weight", {config.width}, 1, 0);
        add(name + ".bias", {config.width}, 0, 0);
    };
    const auto add_linear = [&](const std::string& name, std::int64_t in, std::int64_t out, double gain) {
        add(name + ".weight", {out, in}, 0, gain / std::sqrt(in));
        if (name.find(".mlp.") != std::string::npos) add(name + ".bias", {out}, 0, 0);
        if (lora_rank == 0) return;
        all.push_back(
            {.name = name + ".lora_A.weight", .shape = {lora_rank, in}, .deviation = 1 / std::sqrt(3 * in)});
        all.push_back({.name = name + ".lora_B.weight", .shape = {out, lora_rank}});
    };
    // So that the sum of all blocks starts no larger than the embeddings.
    const double outward_gain = 0.5 / std::sqrt(2 * config.layers);
    add("transformer.wte.weight", {config.vocabulary, config.width}, 0, 0.3);
    for (std::int64_t layer = 0; layer < config.layers; ++layer) {
        add_norm(block_name(layer, "ln_1"));
        add_linear(block_name(layer, "attn.qkv_proj"), config.width, 3 * config.width, 0.7);
        add_linear(block_name(layer, "attn.out_proj"), config.width, config.width, outward_gain);
        add_linear(block_name(layer, "mlp.fc_in"), config.width, config.inner, 0.7);
        add_linear(block_name(layer, "mlp.fc_out"), config.inner, config.width, outward_gain);
    }
    add_norm("transformer.ln_f");
    return all;
}

Tensor CodeGen::read_merged(const WeightSource& source, const ParameterSpec& spec) {
    Tensor tensor = source.read(spec.name, spec.shape);
    const std::string owner = spec.name.substr(0, spec.name.rfind('.'));
    const auto down = source.weights.tensors.find(owner + ".lora_A.weight");
    if (down == source.weights.tensors.end() || down->second.shape.empty() || spec.shape.size() != 2)
        return tensor;
    const std::int64_t rank = down->second.shape.front();
    return tensor.to(at::kFloat)
        .addmm(source.read(owner + ".lora_B.weight", {spec.shape[0], rank}).to(at::kFloat),
               source.read(down->first, {rank, spec.shape[1]}).to(at::kFloat), 1, lora_scale);
}

CodeGen::CodeGen(const CodeGenConfig& config, const NamedTensors& parameters, const Placement& placement)
    : config_(config),
      compute_(placement.compute),
      embeddings_(parameters.at("transformer.wte.weight")),
      turns_(make_turns(config).to(placement.device)) {
    const auto linear = [&](const std::string& name) {
        const auto part = [&](const char* suffix) {
            const auto found = parameters.find(name + suffix);
            return found == parameters.end() ? Tensor() : found->second;
        };
        return Linear{part(".weight"), part(".bias"), part(".lora_A.weight"), part(".lora_B.weight")};
    };
    for (std::int64_t layer = 0; layer < config.layers; ++layer) {
        const auto own = [&](std::string_view part) { return linear(block_name(layer, part)); };
        blocks_.push_back(
            {own("ln_1"), own("attn.qkv_proj"), own("attn.out_proj"), own("mlp.fc_in"), own("mlp.fc_out")});
    }
    final_norm_ = linear("transformer.ln_f");
}

Tensor CodeGen::apply(const Linear& linear, const Tensor& input) const {
    const Tensor bias = linear.bias.defined() ? linear.bias.to(compute_) : Tensor();
    Tensor output = at::linear(input, linear.weight.to(compute_), bias);
    if (!linear.down.defined()) return output;
    return output.addmm(at::linear(input, linear.down.to(compute_)), linear.up.to(compute_).t(), 1,
                        lora_scale);
}

Tensor CodeGen::normalise(const Linear& norm, const Tensor& input) const {
    return at::layer_norm(input, {config_.width}, norm.weight, norm.bias, config_.norm_epsilon);
}

Tensor CodeGen::attend(const Tensor& qkv, const BlockCall& call) const {
    const Layout& layout = *call.layout;
    // Within each partition the order is query, value, key.
    const auto parts = qkv.view({qkv.size(0), qkv_partitions, 3, -1, config_.head_width()}).unbind(2);
    const auto by_head = [&](const Tensor& tokens, std::int64_t rows) {
        return tokens.reshape({rows, tokens.size(0) / rows, config_.heads, config_.head_width()})
            .transpose(1, 2);
    };
    const auto prefix_and_rows = [&](const Tensor& tokens) {
        const auto pieces = tokens.split_with_sizes({layout.prefix, layout.rows * layout.length});
        return std::pair(by_head(pieces[0], 1), by_head(pieces[1], layout.rows));
    };
    auto [prefix_keys, keys] = prefix_and_rows(rotate(parts[2], call.turns));
    auto [prefix_values, values] = prefix_and_rows(parts[1]);
    if (call.cache != nullptr) {
        if (!call.cache->keys.defined())
            *call.cache = {.keys = prefix_keys.clone(), .values = prefix_values.clone()};
        prefix_keys = call.cache->keys;
        prefix_values = call.cache->values;
    }
    keys = at::cat({prefix_keys.expand({layout.rows, -1, -1, -1}), keys}, 2);
    values = at::cat({prefix_values.expand({layout.rows, -1, -1, -1}), values}, 2);

    const double dropout = call.dropout_seed ? config_.attention_dropout : 0;
    const auto mix = [&](const Tensor& queries, const Tensor& seen_keys, const Tensor& seen_values,
                         const std::optional<Tensor>& mask) {
        return at::scaled_dot_product_attention(queries, seen_keys, seen_values, mask, dropout,
                                                /*is_causal=*/!mask)
            .transpose(1, 2)
            .reshape({-1, config_.width});
    };
    if (call.only_last) {
        const Tensor queries =
            rotate(parts[0].index_select(0, layout.last), call.turns.index_select(0, layout.last));
        return mix(by_head(queries, layout.rows), keys, values, layout.last_mask);
    }
    const auto [prefix_queries, queries] = prefix_and_rows(rotate(parts[0], call.turns));
    Tensor mixed = mix(queries, keys, values, layout.mask);
    if (layout.prefix == 0) return mixed;
    return at::cat({mix(prefix_queries, prefix_keys, prefix_values, std::nullopt), mixed});
}

Tensor CodeGen::run_block(const Tensor& input, const BlockCall& call) const {
    if (call.dropout_seed) seed_dropout(*call.dropout_seed);
    const auto drop = [&](const Tensor& branch) {
        return at::dropout(branch, config_.residual_dropout, call.dropout_seed.has_value());
    };
    const auto wanted = [&](const Tensor& tokens) {
        return call.only_last ? tokens.index_select(0, call.layout->last) : tokens;
    };
    // Attention and the MLP are side by side, on one normalised input.
    const Block& block = *call.block;
    const Tensor normal = normalise(block.norm, input).to(compute_);
    const Tensor attended = drop(apply(block.out, attend(apply(block.qkv, normal), call)));
    const Tensor fed =
        drop(apply(block.narrow, activate(config_.activation, apply(block.widen, wanted(normal)))));
    return wanted(input).add(attended).add_(fed);
}

Tensor CodeGen::embed(const Layout& layout) const {
    return at::embedding(embeddings_, layout.tokens).to(at::kFloat);
}

Tensor CodeGen::encode(Tensor states, const Layout& layout, const Pass& pass) const {
    const bool drops = pass.dropout_seed &&
                       config_.embedding_dropout + config_.attention_dropout + config_.residual_dropout > 0;
    if (drops) {
        seed_dropout(*pass.dropout_seed);
        states = at::dropout(states, config_.embedding_dropout, /*train=*/true);
    }
    if (pass.cache != nullptr) pass.cache->layers.resize(blocks_.size());
    const Tensor turns = turns_.index_select(0, layout.positions);
    for (std::size_t i = 0; i < blocks_.size(); ++i) {
        // A seed for each block lets it run again with the same dropout.
        const BlockCall call{
            .block = &blocks_[i],
            .layout = &layout,
            .turns = turns,
            .only_last = pass.only_last && i + 1 == blocks_.size(),
            .dropout_seed = drops ? std::optional(scramble(*pass.dropout_seed + i + 1)) : std::nullopt,
            .cache = pass.cache != nullptr ? &pass.cache->layers[i] : nullptr};
        const auto stage = [this, call](const Tensor& input) { return run_block(input, call); };
        states = pass.recomputation != nullptr ? pass.recomputation->run(stage, states) : stage(states);
    }
    return normalise(final_norm_, states);
}

}  // namespace perfcast::learn
