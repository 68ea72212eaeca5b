// Asks a trained model for times. It runs in a second program, since loading libtorch takes far longer than
// a prediction without it.
#pragma once

#include "core/worker_pool.hpp"
#include "perfcast/predict.hpp"
#include "predict/model_folder.hpp"

namespace perfcast {

/// The inverse of `to_json`.
Error parse_error(const Json& json);

class ModelClient {
public:
    /// Throws `Error` for a model that cannot be loaded.
    explicit ModelClient(const WorkerOptions& options);

    /// Those that the caller asked for, and those that the model reads.
    [[nodiscard]] ModelInputs inputs() const;

    /// Gives `launch` the model's device and conditions, and returns warnings. Refuses another device.
    std::vector<std::string> adapt(Launch& launch) const;

    /// For a model that reads no features.
    double time_of(const std::string& prompt);

    /// Turns an analytic prediction that has `inputs` into the model's, or into an error. Other fields stay.
    void answer(Json& prediction);

private:
    Json ask(const Json& request);

    std::filesystem::path folder_;
    ModelConfig config_;
    std::string profile_;
    ModelInputs asked_for_;
    WorkerPool runner_;
};

}  // namespace perfcast
