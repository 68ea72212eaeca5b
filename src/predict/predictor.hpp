// The pipeline, keeping recent kernels and workloads so that similar launches share the work.
#pragma once

#include <list>

#include "emulate/analyse/variation.hpp"
#include "perfcast/predict.hpp"
#include "predict/defaults.hpp"

namespace perfcast {

class Predictor {
public:
    explicit Predictor(const EmulationOptions& options, const ModelInputs& inputs = {})
        : options_(options), inputs_(inputs) {}

    Prediction predict(const Launch& launch);

private:
    struct Compiled {
        Source source;
        std::string name;
        Kernel kernel;  ///< without its IR, which is large and no longer needed
        Emulator emulator;
        std::vector<emulate::OperationCounts> operations;  ///< where features are asked for
        std::optional<Invocation> last_invocation;
        Workload last_workload;
        std::string prompt_opening;  ///< once one was asked for
    };

    Compiled& compiled(Source source, const std::string& name, const Target& target);
    const Workload& emulate(Compiled& kernel, const CompletedLaunch& launch);
    static const std::string& prompt_opening(Compiled& kernel);

    EmulationOptions options_;
    ModelInputs inputs_;
    std::list<Compiled> recent_;  ///< the latest first
};

}  // namespace perfcast
