#include "learn/correction.hpp"

#include <ATen/ops/silu.h>
#include <ATen/ops/smooth_l1_loss.h>
#include <fmt/format.h>

#include "core/hash.hpp"
#include "learn/optimiser.hpp"

namespace perfcast::learn {
namespace {

constexpr std::int64_t members = 8;
constexpr std::int64_t hidden = 64;
constexpr int layers = 3;

constexpr std::uint64_t steps = 3000;
constexpr std::int64_t rows_per_step = 64;
constexpr double learning_rate = 3e-3;
constexpr double weight_decay = 0.1;
constexpr double noise = 0.1;         ///< added to the features, so that near kernels get near answers
constexpr double smooth_below = 0.1;  ///< the error, in log2, where the loss turns from square to absolute
constexpr double least_deviation = 0.1;
constexpr double most_deviations = 5;

std::string name_of(int layer, std::string_view part) {
    return fmt::format("correction.{}.{}", layer, part);
}

/// From [members, rows, features] to [members, rows].
Tensor run(const NamedTensors& own, Tensor values) {
    for (int layer = 0; layer < layers; ++layer) {
        const Tensor bias = own.at(name_of(layer, "bias")).view({members, 1, -1});
        values = bias.baddbmm(layer == 0 ? values : at::silu(values), own.at(name_of(layer, "weight")));
    }
    return values.squeeze(2);
}

Tensor features_of(std::span<const Sample* const> samples) {
    std::vector<float> values;
    for (const Sample* sample : samples)
        values.insert(values.end(), sample->features.begin(), sample->features.end());
    return to_tensor(values).view({std::ssize(samples), -1});
}

}  // namespace

std::vector<ParameterSpec> Correction::specs(std::size_t features) {
    auto in = static_cast<std::int64_t>(features);
    std::vector<ParameterSpec> all{{.name = "correction.mean", .shape = {in}},
                                   {.name = "correction.deviation", .shape = {in}, .mean = 1}};
    for (int layer = 0; layer < layers; ++layer) {
        const std::int64_t out = layer + 1 < layers ? hidden : 1;
        all.push_back({.name = name_of(layer, "weight"),
                       .shape = {members, in, out},
                       .deviation = 0.5 / std::sqrt(in)});
        all.push_back({.name = name_of(layer, "bias"), .shape = {members * out}});
        in = out;
    }
    for (ParameterSpec& spec : all) spec.is_trained = false;
    return all;
}

Correction::Correction(const NamedTensors& parameters) {
    for (const auto& [name, tensor] : parameters) {
        if (owns(name)) own_[name] = tensor;
    }
}

void Correction::fit(const Samples& training, Word seed, const Reporter& reporter) const {
    std::vector<const Sample*> samples;
    std::vector<float> errors;
    std::vector<std::size_t> starts{0};
    for (const KernelSamples& kernel : training.kernels) {
        for (const Sample& sample : kernel.samples) {
            samples.push_back(&sample);
            errors.push_back(sample.target - sample.estimate);
        }
        starts.push_back(samples.size());
    }
    const Tensor raw = features_of(samples);
    own_.at("correction.mean").copy_(raw.mean(0));
    own_.at("correction.deviation")
        .copy_(raw.sub(raw.mean(0)).square().mean(0).sqrt().clamp_min(least_deviation));
    const Tensor features = standardise(samples).cpu();
    const Tensor targets = to_tensor(errors);

    // It is too small to gain from a GPU.
    NamedTensors trained;
    for (int layer = 0; layer < layers; ++layer) {
        for (const std::string& name : {name_of(layer, "weight"), name_of(layer, "bias")})
            trained[name] = own_.at(name).cpu().clone().requires_grad_(true);
    }
    const AdamW optimiser(trained, weight_decay);
    Random random(seed);
    std::vector<std::int64_t> drawn(members * rows_per_step);
    for (std::uint64_t step = 0; step < steps; ++step) {
        // Every kernel counts alike, however many rows it has.
        for (std::int64_t& row : drawn) {
            const std::uint64_t kernel = random.between(0, training.kernels.size() - 1);
            row = static_cast<std::int64_t>(random.between(starts[kernel], starts[kernel + 1] - 1));
        }
        const Tensor rows = to_tensor(drawn);
        const Tensor inputs = features.index_select(0, rows).view({members, rows_per_step, -1});
        const Tensor outputs = run(trained, inputs.add(random_normal(inputs.sizes(), noise, random.next())));
        at::smooth_l1_loss(outputs.flatten(), targets.index_select(0, rows), at::Reduction::Mean,
                           smooth_below)
            .backward();
        optimiser.update(step, learning_rate * linear_schedule(step, steps / 20, steps));
        reporter.progress("correcting", step + 1, steps, "");
    }
    for (const auto& [name, tensor] : trained) own_.at(name).copy_(tensor.detach());
}

Tensor Correction::standardise(std::span<const Sample* const> samples) const {
    const Tensor& mean = own_.at("correction.mean");
    const Tensor scaled =
        features_of(samples).to(mean.device()).sub(mean).div(own_.at("correction.deviation"));
    return scaled.clamp(-most_deviations, most_deviations);
}

Tensor Correction::predict(const Tensor& standard) const {
    return run(own_, standard.expand({members, -1, -1})).mean(0);
}

}  // namespace perfcast::learn
