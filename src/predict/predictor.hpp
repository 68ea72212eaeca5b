// The pipeline, keeping recent kernels and workloads so that similar launches share the work.
#pragma once

#include <functional>
#include <list>

#include "emulate/analyse/variation.hpp"
#include "frontend/unit.hpp"
#include "machine/build.hpp"
#include "perfcast/predict.hpp"
#include "predict/analytic_model.hpp"
#include "predict/defaults.hpp"
#include "predict/hybrid_model.hpp"
#include "timing/features.hpp"

namespace perfcast {

inline constexpr std::string_view default_device = "a100";

/// What a prediction was made from.
struct Analysis {
    const Launch& launch;
    const Source& source;
    const Kernel& kernel;
    const Device& device;
    const Invocation& invocation;
    const Workload& workload;
};

struct DeclaredKernel {
    std::string name;
    SourceLocation location;  ///< a template that nothing launches has line 0
    bool is_own = true;       ///< it is in the launch's last file
    std::vector<std::string> parameters;
};

/// May add to a prediction from its analysis.
using Annotator = std::function<void(const Analysis&, Prediction&)>;

class Predictor {
public:
    /// `model` is as in `WorkerOptions`, but no language model.
    explicit Predictor(const EmulationOptions& options, const Extras& extras = {},
                       const std::filesystem::path& model = {}, Annotator annotate = {});

    Prediction predict(const Launch& launch);

    /// In the order of the source.
    std::vector<DeclaredKernel> kernels_in(const Launch& launch);

    /// For a process that outlives edits to the headers that it has read.
    void forget_changed_headers();

private:
    struct Compiled {
        Source source;
        std::string name;
        std::string symbol;
        machine::Compilers compilers;
        Kernel kernel;  ///< without its IR, which is large and no longer needed
        Emulator emulator;
        std::vector<emulate::OperationCounts> operations;  ///< where features are asked for
        std::optional<Invocation> last_invocation;
        Workload last_workload;
    };

    Prediction predict(const Launch& launch, const Source& source,
                       const std::vector<std::string>& assumptions);
    Prediction predict(const Launch& launch, const Source& source, std::vector<std::string> assumptions,
                       machine::Compilers compilers);
    const frontend::Unit& parsed(const Source& source, const frontend::Wanted& wanted, const Target& target);
    Compiled& compiled(const Source& source, const frontend::Wanted& wanted, const Target& target,
                       machine::Compilers compilers);
    const Workload& emulate(Compiled& kernel, const CompletedLaunch& launch);
    [[nodiscard]] Device device_of(const Launch& launch, std::vector<std::string>& assumptions) const;
    void correct(const Features& features, const Device& device, Prediction& prediction) const;

    EmulationOptions options_;
    Extras extras_;
    Annotator annotate_;
    AnalyticModel analytic_;
    std::optional<HybridModel> hybrid_;
    std::list<Compiled> recent_;  ///< the latest first
    /// The last source, which may have taken seconds and have many kernels.
    Source last_source_;
    std::string last_name_;  ///< of the kernel that it was read for
    std::optional<frontend::Unit> last_unit_;
};

}  // namespace perfcast
