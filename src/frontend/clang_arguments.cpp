#include "frontend/clang_arguments.hpp"

#include <llvm/ADT/STLExtras.h>

#include "frontend/driver_macros.hpp"
#include "launch/compiler_flags.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace perfcast::frontend {
namespace {

const std::vector<std::string>& clang_options() {
    static const std::vector<std::string> options{
        "-cl-single-precision-constant", "-cl-fp32-correctly-rounded-divide-sqrt", "-cl-mad-enable",
        "-cl-no-signed-zeros",           "-cl-unsafe-math-optimizations",          "-cl-finite-math-only",
        "-cl-fast-relaxed-math"};
    return options;
}

constexpr auto options_without_effect = std::to_array<std::string_view>(
    {"-cl-denorms-are-zero", "-cl-strict-aliasing", "-cl-kernel-arg-info", "-cl-uniform-work-group-size",
     "-cl-no-subgroup-ifp", "-cl-nv-verbose", "-w", "-g", "-x=cl", "-O1", "-O2", "-O3"});

/// How the options of NVIDIA's, AMD's and Intel's own compilers start.
constexpr auto vendor_options = std::to_array<std::string_view>({"-cl-nv-",
                                                                 "-cl-intel-",
                                                                 "-cl-amd-",
                                                                 "-cl-arm-",
                                                                 "-cl-qcom-",
                                                                 "-nv-",
                                                                 "-qcom-",
                                                                 "-fbin-",
                                                                 "-fno-bin-",
                                                                 "-fuse-native",
                                                                 "-fno-use-native",
                                                                 "-fper-pointer-uav",
                                                                 "-fno-alias",
                                                                 "-fno-inline",
                                                                 "-finline",
                                                                 "-save-temps",
                                                                 "-legacy",
                                                                 "-frontend=",
                                                                 "-O4",
                                                                 "-O5",
                                                                 "-m32",
                                                                 "-m64",
                                                                 "-mcumode",
                                                                 "-mno-cumode",
                                                                 "-mwavefrontsize",
                                                                 "-mno-wavefrontsize",
                                                                 "-mcode-object-version",
                                                                 "-munsafe-fp-atomics",
                                                                 "-mllvm",
                                                                 "-Xclang"});

/// Those whose value may be the next word.
constexpr auto options_with_values = std::to_array<std::string_view>(
    {"-D", "-U", "-I", "-x", "-mllvm", "-Xclang", "-cl-nv-arch", "-cl-nv-maxrregcount", "-cl-nv-opt-level"});

void name_version(ClangArguments& result, std::string_view name) {
    constexpr auto versions = std::to_array<std::string_view>(
        {"CL1.0", "CL1.1", "CL1.2", "CL2.0", "CL3.0", "CLC++", "CLC++1.0", "CLC++2021"});
    const std::string_view version = versions[choose("-cl-std", name, versions, ErrorCode::compile_error)];
    result.arguments.push_back(fmt::format("-cl-std={}", version));
    result.names_version = true;
    result.is_cxx = version.starts_with("CLC++");
}

void add_option(ClangArguments& result, const std::string& option, Vendor vendor) {
    const bool is_preprocessor =
        option.starts_with("-D") || option.starts_with("-U") || option.starts_with("-I");
    if (is_preprocessor || llvm::is_contained(clang_options(), option)) {
        result.arguments.push_back(option);
    } else if (option.starts_with("-cl-std=")) {
        name_version(result, std::string_view(option).substr(option.find('=') + 1));
    } else if (option == "-x=clc++" || option == "-x=clcpp") {
        name_version(result, "CLC++");
    } else if (option == "-cl-opt-disable" || option == "-O0") {
        result.optimise = false;
    } else if (llvm::is_contained(options_without_effect, option) || option.starts_with("-W")) {
        return;
    } else if (llvm::StringRef count = option;
               vendor == Vendor::nvidia && count.consume_front("-cl-nv-maxrregcount=")) {
        if (count.getAsInteger(10, result.max_registers))
            refuse(ErrorCode::compile_error, "'{}' needs a number of registers", excerpt(option));
    } else if (starts_with_any(option, vendor_options)) {
        result.warnings.push_back(
            {Diagnostic::Kind::ignored_input, fmt::format("the vendor option {} is ignored", option)});
    } else {
        refuse(ErrorCode::compile_error,
               "unknown compiler option '{}'; -D, -U, -I and OpenCL's -cl-* options work.{}", excerpt(option),
               suggestion(option, clang_options()));
    }
}

}  // namespace

std::string triple_of(const Target& target) {
    return target.vendor == Vendor::amd ? "amdgcn-amd-amdhsa" : "nvptx64-nvidia-nvcl";
}

ClangArguments clang_arguments(const Source& source, const Target& target) {
    ClangArguments result;
    result.arguments = {"-triple", triple_of(target), "-target-cpu", target.processor, "-O3",
                        "-finclude-default-header", "-fdeclare-opencl-builtins", "-nostdsysteminc",
                        "-nobuiltininc", "-isystem", std::string(virtual_folder), "-ffp-contract=on",
                        "-fno-finite-loops", "-fno-builtin", "-debug-info-kind=line-tables-only",
                        "-fdebug-compilation-dir=.", "-ferror-limit", "20", "-fno-caret-diagnostics", "-w",
                        // What vendors' compilers let pass.
                        "-fgnu-keywords", "-Wno-int-conversion", "-Wno-incompatible-pointer-types",
                        "-Wno-implicit-int", "-Wno-return-mismatch"};
    const std::vector<std::string> options = separate_options(source.options);
    llvm::append_range(result.arguments, driver_arguments(target));
    for (const auto& folder : source.include_dirs) result.arguments.push_back("-I" + folder.string());
    for (const auto& [name, body] : source.defines)
        result.arguments.push_back(fmt::format("-D{}={}", name, body));

    for (std::size_t i = 0; i < options.size(); ++i) {
        std::string option = options[i];
        if (llvm::is_contained(options_with_values, option)) {
            if (++i == options.size())
                refuse(ErrorCode::compile_error, "the option {} lacks its value", option);
            option += (option.size() == 2 && option != "-x" ? "" : "=") + options[i];
        }
        add_option(result, option, target.vendor);
        result.user_options.push_back(option);
    }
    if (!result.names_version && !source.files.empty() &&
        has_extension(source.files.back().name, {".clcpp"})) {
        name_version(result, "CLC++2021");
        result.user_options.push_back(result.arguments.back());
    }
    result.arguments.insert(result.arguments.end(), {"-x", result.is_cxx ? "clcpp" : "cl"});
    return result;
}

}  // namespace perfcast::frontend
