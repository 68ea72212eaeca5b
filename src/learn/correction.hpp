// A committee of small networks that corrects the analytic estimate from the analysis's features. It is
// fitted before the language model, which would otherwise learn each training kernel's error by heart and
// leave it nothing.
#pragma once

#include "learn/parameters.hpp"
#include "learn/samples.hpp"

namespace perfcast::learn {

class Correction {
public:
    /// None of them is trained with the language model.
    static std::vector<ParameterSpec> specs(std::size_t features);
    static bool owns(const std::string& name) { return name.starts_with("correction."); }

    explicit Correction(const NamedTensors& parameters);

    /// Sets its parameters.
    void fit(const Samples& training, Word seed, const Reporter& reporter) const;

    /// The samples' features, on one scale.
    [[nodiscard]] Tensor standardise(std::span<const Sample* const> samples) const;
    /// What to add to the log2 of each estimate.
    [[nodiscard]] Tensor predict(const Tensor& standard) const;

private:
    NamedTensors own_;
};

}  // namespace perfcast::learn
