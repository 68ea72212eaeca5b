#include "launch/language.hpp"

#include <algorithm>

#include "launch/bitcode.hpp"
#include "launch/compiler_flags.hpp"
#include "launch/plain_code.hpp"
#include "support/text.hpp"

namespace perfcast {

Language guess_language(const Source& source) {
    for (const Flag& flag : read_flags(separate_options(source.options))) {
        if (flag.effect == FlagEffect::language && flag.value == "hip") return Language::hip;
        if (flag.effect == FlagEffect::language && flag.value.starts_with("cu")) return Language::cuda;
    }
    const std::vector<SourceFile>& files = source.files;
    const std::string extension = to_lower(std::filesystem::path(files.back().name).extension().string());
    if (extension == ".cl" || extension == ".clcpp") return Language::opencl;
    if (extension == ".hip") return Language::hip;
    if (extension == ".ptx") return Language::ptx;
    if (extension == ".ll" || extension == ".bc" || is_bitcode(files.back().text)) return Language::llvm;

    std::string code;
    for (const SourceFile& file : files) code += plain_code(file.text);
    const auto has = [&](std::string_view text) { return code.find(text) != std::string::npos; };
    if (trim(code).starts_with(".version")) return Language::ptx;
    if (has("target triple =") && has("\ndefine ")) return Language::llvm;
    const bool is_cuda_file = extension == ".cu" || extension == ".cuh";
    // Source that chooses between the two by a macro is CUDA until the macro says otherwise.
    const bool has_both = has("__HIP") || has("cuda_runtime") || has("<cuda.h");
    if (has("hip/hip_") && !(is_cuda_file && has_both)) return Language::hip;
    if (is_cuda_file) return Language::cuda;

    constexpr auto cpp_extensions = std::to_array<std::string_view>({".cpp", ".cc", ".cxx", ".c++"});
    const bool is_cpp_file = std::ranges::find(cpp_extensions, extension) != cpp_extensions.end();
    // OpenCL that was ported from CUDA often defines CUDA's words as its own.
    if (!is_cpp_file && (has("kernel void") || has("get_global_id"))) return Language::opencl;
    const bool includes_cuda = (has(".cuh\"") || has(".cu\"")) && !has("omp target");
    if (has("__global__") || has("<<<") || includes_cuda) return Language::cuda;
    return is_cpp_file || has("omp target") || has("<stdio.h>") || has("<omp.h>") ? Language::openmp
                                                                                  : Language::opencl;
}

}  // namespace perfcast
