// The front end's steps in order: parse, pick the kernel, optimise.
#include "core/text.hpp"
#include "frontend/clang_arguments.hpp"
#include "frontend/optimise.hpp"
#include "frontend/run_clang.hpp"
#include "perfcast/kernel.hpp"

namespace perfcast {

const Signature& frontend::pick_kernel(const std::vector<Signature>& kernels, std::string_view name,
                                       std::string_view file) {
    std::vector<std::string> names;
    for (const Signature& kernel : kernels) {
        if (kernel.name == name || (name.empty() && kernels.size() == 1)) return kernel;
        names.push_back(kernel.name);
    }
    if (kernels.empty()) {
        refuse(ErrorCode::unknown_kernel, "{} defines no kernel; is one behind an #if that needs -D?", file);
    }
    if (name.empty()) {
        refuse(ErrorCode::unknown_kernel, "{} has {} kernels; choose one with --kernel: {}", file,
               names.size(), fmt::join(names, ", "));
    }
    refuse(ErrorCode::unknown_kernel, "{} has no kernel '{}'; it has {}.{}", file, excerpt(name),
           fmt::join(names, ", "), suggestion(name, names));
}

Target visible_target(Target target, Language language) {
    if (language == Language::opencl && target.vendor == Vendor::nvidia)
        target.processor = Target{}.processor;
    return target;
}

Kernel compile(const Source& source, std::string_view name, const Target& target) {
    if (source.files.empty()) refuse(ErrorCode::bad_record, "there is no source to compile");
    const std::string& file = source.files.back().name;
    if (source.language != Language::opencl) {
        refuse(ErrorCode::unsupported,
               "{}: only OpenCL C is supported; if that is what this is, pass --language opencl", file);
    }
    const frontend::ClangArguments clang = frontend::clang_arguments(source, target);
    Kernel kernel{.target = target, .files = source.files, .warnings = clang.warnings};
    const frontend::ParsedSource parsed = frontend::parse(source, clang);
    if (parsed.needs_version_2)
        kernel.assumptions.emplace_back("-cl-std=CL2.0, since the source is not valid OpenCL C 1.2");
    kernel.files.insert(kernel.files.end(), parsed.run.headers.begin(), parsed.run.headers.end());
    kernel.signature = frontend::pick_kernel(parsed.kernels, name, file);

    kernel.module = parsed.module;
    llvm::Function* function = kernel.module->ir->getFunction(kernel.signature.name);
    if (function == nullptr || function->empty() ||
        function->arg_size() != kernel.signature.parameters.size()) {
        refuse(ErrorCode::unsupported, "{}: kernel '{}' has no entry point; is it overloaded or static?",
               to_string(kernel.signature.location), kernel.signature.name);
    }
    kernel.module->kernel = function;
    llvm::append_range(kernel.warnings,
                       frontend::optimise(*kernel.module, kernel.signature, target, clang.optimise));
    return kernel;
}

}  // namespace perfcast
