#include "frontend/optimise.hpp"

#include <mutex>

#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/IPO/AlwaysInliner.h>
#include <llvm/Transforms/IPO/GlobalDCE.h>
#include <llvm/Transforms/InstCombine/InstCombine.h>
#include <llvm/Transforms/Scalar/DCE.h>
#include <llvm/Transforms/Scalar/EarlyCSE.h>
#include <llvm/Transforms/Scalar/InferAddressSpaces.h>
#include <llvm/Transforms/Scalar/LoopUnrollPass.h>
#include <llvm/Transforms/Scalar/SROA.h>
#include <llvm/Transforms/Scalar/SimplifyCFG.h>
#include <llvm/Transforms/Utils/FixIrreducible.h>
#include <llvm/Transforms/Utils/LCSSA.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>
#include <llvm/Transforms/Utils/LowerSwitch.h>
#include <llvm/Transforms/Vectorize/LoadStoreVectorizer.h>

#include "core/text.hpp"
#include "frontend/address_space_aliases.hpp"
#include "frontend/array_overruns.hpp"
#include "frontend/clang_arguments.hpp"
#include "frontend/rewrites.hpp"

namespace perfcast::frontend {
namespace {

void register_back_end(Vendor vendor) {
    static std::once_flag nvidia;
    static std::once_flag amd;
    if (vendor == Vendor::amd) {
        std::call_once(amd, [] {
            LLVMInitializeAMDGPUTargetInfo();
            LLVMInitializeAMDGPUTarget();
            LLVMInitializeAMDGPUTargetMC();
        });
    } else {
        std::call_once(nvidia, [] {
            LLVMInitializeNVPTXTargetInfo();
            LLVMInitializeNVPTXTarget();
            LLVMInitializeNVPTXTargetMC();
        });
    }
}

std::unique_ptr<llvm::TargetMachine> make_machine(const Target& target) {
    register_back_end(target.vendor);
    std::string error;
    const llvm::Target* back_end = llvm::TargetRegistry::lookupTarget(triple_of(target), error);
    if (back_end == nullptr)
        refuse(ErrorCode::internal_error, "LLVM cannot compile for {}: {}", target.processor, error);
    return std::unique_ptr<llvm::TargetMachine>(
        back_end->createTargetMachine(triple_of(target), target.processor, "", {}, std::nullopt));
}

/// LLVM's passes with the target's cost model, but none of the target's own passes: those prepare for a
/// back end, and would put its intrinsics into the IR.
class Passes {
public:
    Passes(Module& module, const Target& target) : module_(&module), machine_(make_machine(target)) {
        llvm::TargetLibraryInfoImpl library(machine_->getTargetTriple());
        library.disableAllFunctions();
        functions_.registerPass([&] { return llvm::TargetLibraryAnalysis(library); });
        functions_.registerPass([&] { return machine_->getTargetIRAnalysis(); });
        functions_.registerPass([&] {
            llvm::AAManager aliases = builder_.buildDefaultAAPipeline();
            aliases.registerFunctionAnalysis<AddressSpaceAliases>();
            return aliases;
        });
        functions_.registerPass([] { return AddressSpaceAliases(); });
        builder_.registerModuleAnalyses(modules_);
        builder_.registerCGSCCAnalyses(components_);
        builder_.registerFunctionAnalyses(functions_);
        builder_.registerLoopAnalyses(loops_);
        builder_.crossRegisterProxies(loops_, functions_, components_, modules_);
    }

    /// Analyses are dropped after each run, since our own rewrites come between runs.
    template <typename... Pass>
    void on_module(Pass... pass) {
        llvm::ModulePassManager manager;
        (manager.addPass(std::move(pass)), ...);
        manager.run(*module_->ir, modules_);
        modules_.clear();
    }

    template <typename... Pass>
    void on_kernel(Pass... pass) {
        llvm::FunctionPassManager manager;
        (manager.addPass(std::move(pass)), ...);
        on_module(llvm::createModuleToFunctionPassAdaptor(std::move(manager)));
    }

    void simplify() {
        on_module(builder_.buildModuleSimplificationPipeline(llvm::OptimizationLevel::O3,
                                                             llvm::ThinOrFullLTOPhase::None));
    }

private:
    Module* module_;
    std::unique_ptr<llvm::TargetMachine> machine_;
    llvm::PassBuilder builder_;
    llvm::LoopAnalysisManager loops_;
    llvm::FunctionAnalysisManager functions_;
    llvm::CGSCCAnalysisManager components_;
    llvm::ModuleAnalysisManager modules_;
};

void refuse_remaining_calls(const llvm::Function& kernel) {
    for (const llvm::Instruction& instruction : llvm::instructions(kernel)) {
        const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
        const llvm::Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
        if (callee == nullptr || callee->isDeclaration()) continue;
        refuse(ErrorCode::unsupported, "{}: '{}' is recursive, which OpenCL forbids; rewrite it as a loop",
               to_string(location_of(instruction)), callee->getName().str());
    }
}

}  // namespace

std::vector<std::string> optimise(Module& module, const Signature& signature, const Target& target,
                                  bool fully) {
    const llvm::SROAPass to_registers(llvm::SROAOptions::ModifyCFG);
    const llvm::InferAddressSpacesPass infer_spaces(generic_space);
    Passes passes(module, target);

    isolate_kernel(module);
    passes.on_module(llvm::GlobalDCEPass());
    expand_calls(*module.ir, target);
    passes.on_kernel(to_registers);
    passes.on_module(llvm::AlwaysInlinerPass(/*InsertLifetime=*/false), llvm::GlobalDCEPass());
    expose_facts(*module.kernel, signature);
    passes.on_kernel(to_registers, infer_spaces);

    std::vector<std::string> warnings;
    if (fully) {
        warnings = find_array_overruns(*module.kernel);
        passes.simplify();
        // Loops that cannot be unrolled whole stay simple, so that the emulator can skip through them. The
        // cost model accounts for partial unrolling.
        const auto whole_loops =
            llvm::LoopUnrollOptions(3).setPartial(false).setRuntime(false).setPeeling(false);
        passes.on_kernel(llvm::LoopUnrollPass(whole_loops), to_registers, infer_spaces,
                         llvm::InstCombinePass());
    }
    refuse_remaining_calls(*module.kernel);
    expand_block_copies(*module.kernel);
    if (fully) {
        // Accesses merge only as far as their declared alignment allows: the times of GEMM variants show that
        // NVIDIA's OpenCL compiler does not infer more.
        passes.on_kernel(to_registers, llvm::EarlyCSEPass(), llvm::SimplifyCFGPass(),
                         llvm::LoadStoreVectorizerPass(), llvm::DCEPass());
    }
    passes.on_kernel(llvm::LowerSwitchPass());
    llvm::removeUnreachableBlocks(*module.kernel);
    passes.on_kernel(llvm::FixIrreduciblePass(), llvm::LoopSimplifyPass(), llvm::LCSSAPass());
    return warnings;
}

}  // namespace perfcast::frontend
