#include "frontend/driver_macros.hpp"

#include <clang/Lex/Preprocessor.h>
#include <clang/Lex/PreprocessorOptions.h>

#include "frontend/given_macros.hpp"
#include "frontend/preprocessor_hook.hpp"
#include "support/text.hpp"

namespace perfcast::frontend {
namespace {

constexpr std::string_view absent_prefix = "__perfcast_absent_";

// The drivers. CPUs' differ, and PoCL's has nearly every extension.
constexpr unsigned nvidia_driver = 1;
constexpr unsigned amd_driver = 2;
constexpr unsigned cpu_driver = 4;
constexpr unsigned every_driver = nvidia_driver | amd_driver | cpu_driver;

enum class Origin : std::uint8_t {
    extension,  ///< Clang knows it, and defines it in the versions that have it
    builtins,   ///< Clang declares built-ins where it is defined
    target,     ///< Clang defines it for NVIDIA's instruction set
};

struct Macro {
    std::string_view name;
    Origin origin;
    unsigned drivers;
};

// NVIDIA's are what its OpenCL 3.0 driver reports. ROCm adds its own list to what Clang has for AMD's GPUs.
constexpr auto driver_macros = std::to_array<Macro>({
    {"cl_khr_fp64", Origin::extension, every_driver},
    {"cl_khr_byte_addressable_store", Origin::extension, every_driver},
    {"cl_khr_3d_image_writes", Origin::extension, every_driver},
    {"cl_khr_global_int32_base_atomics", Origin::extension, every_driver},
    {"cl_khr_global_int32_extended_atomics", Origin::extension, every_driver},
    {"cl_khr_local_int32_base_atomics", Origin::extension, every_driver},
    {"cl_khr_local_int32_extended_atomics", Origin::extension, every_driver},
    {"cl_khr_int64_base_atomics", Origin::extension, every_driver},
    {"cl_khr_int64_extended_atomics", Origin::extension, every_driver},
    {"cl_clang_storage_class_specifiers", Origin::extension, every_driver},
    {"__opencl_c_fp64", Origin::extension, every_driver},
    {"__opencl_c_images", Origin::extension, every_driver},
    {"__opencl_c_3d_image_writes", Origin::extension, every_driver},
    {"cl_khr_fp16", Origin::extension, amd_driver | cpu_driver},
    {"cl_khr_depth_images", Origin::extension, amd_driver | cpu_driver},
    {"cl_khr_subgroups", Origin::extension, amd_driver | cpu_driver},
    {"cl_khr_mipmap_image", Origin::extension, amd_driver},
    {"cl_khr_mipmap_image_writes", Origin::extension, amd_driver},
    {"cl_khr_gl_msaa_sharing", Origin::extension, 0},
    {"__opencl_c_read_write_images", Origin::extension, amd_driver | cpu_driver},
    {"__opencl_c_subgroups", Origin::extension, amd_driver | cpu_driver},
    {"__opencl_c_generic_address_space", Origin::extension, amd_driver | cpu_driver},
    {"__opencl_c_program_scope_global_variables", Origin::extension, amd_driver | cpu_driver},
    {"__opencl_c_atomic_order_acq_rel", Origin::extension, amd_driver | cpu_driver},
    {"__opencl_c_atomic_order_seq_cst", Origin::extension, amd_driver | cpu_driver},
    {"__opencl_c_pipes", Origin::extension, amd_driver},
    {"__opencl_c_device_enqueue", Origin::extension, amd_driver},
    {"cl_khr_subgroup_ballot", Origin::builtins, cpu_driver},
    {"cl_khr_subgroup_shuffle", Origin::builtins, cpu_driver},
    {"cl_khr_subgroup_shuffle_relative", Origin::builtins, 0},
    {"cl_khr_subgroup_extended_types", Origin::builtins, 0},
    {"cl_khr_subgroup_non_uniform_vote", Origin::builtins, 0},
    {"cl_khr_subgroup_non_uniform_arithmetic", Origin::builtins, 0},
    {"cl_khr_integer_dot_product", Origin::builtins, 0},
    {"__opencl_c_integer_dot_product_input_4x8bit", Origin::builtins, 0},
    {"__opencl_c_integer_dot_product_input_4x8bit_packed", Origin::builtins, 0},
    {"cl_amd_media_ops", Origin::extension, amd_driver},
    {"cl_amd_media_ops2", Origin::extension, amd_driver},
    {"__opencl_c_work_group_collective_functions", Origin::extension, amd_driver | cpu_driver},
    {"__opencl_c_atomic_scope_device", Origin::extension, amd_driver | cpu_driver},
    {"__opencl_c_atomic_scope_all_devices", Origin::extension, amd_driver | cpu_driver},
    {"__NVPTX__", Origin::target, nvidia_driver},
    {"__PTX__", Origin::target, nvidia_driver},
    {"__CUDA_ARCH__", Origin::target, 0},
});

unsigned driver_of(const Target& target) {
    if (target.warp_size == 1) return cpu_driver;
    return target.vendor == Vendor::amd ? amd_driver : nvidia_driver;
}

class Hider : public clang::PPCallbacks {
public:
    Hider(clang::Preprocessor& preprocessor, std::vector<std::string> names)
        : preprocessor_(&preprocessor), names_(std::move(names)) {}

    /// Clang's own header needs them, and has been read when the main file is first returned to.
    void LexedFileChanged(clang::FileID file, LexedFileChangeReason reason,
                          clang::SrcMgr::CharacteristicKind /*kind*/, clang::FileID /*previous*/,
                          clang::SourceLocation place) override {
        if (reason != LexedFileChangeReason::ExitFile ||
            file != preprocessor_->getSourceManager().getMainFileID())
            return;
        for (const std::string& text : std::exchange(names_, {})) {
            clang::IdentifierInfo* name = preprocessor_->getIdentifierInfo(text);
            if (!name->hasMacroDefinition()) continue;
            // NOLINTNEXTLINE(cppcoreguidelines-owning-memory): the allocator owns it.
            auto* removal = new (preprocessor_->getPreprocessorAllocator()) clang::UndefMacroDirective(place);
            preprocessor_->appendMacroDirective(name, removal);
            // Built-ins are declared by this flag alone, while #ifdef looks at the directive.
            name->setHasMacroDefinition(true);
        }
    }

private:
    clang::Preprocessor* preprocessor_;
    std::vector<std::string> names_;
};

}  // namespace

std::vector<std::string> wavefront_macros(const Target& target) {
    if (target.vendor != Vendor::amd) return {};
    return {fmt::format("-D__AMDGCN_WAVEFRONT_SIZE={}", target.warp_size),
            fmt::format("-D__AMDGCN_WAVEFRONT_SIZE__={}", target.warp_size)};
}

std::vector<std::string> driver_arguments(const Target& target) {
    const unsigned driver = driver_of(target);
    std::vector<std::string> arguments{
        fmt::format("-D__OPENCL_VERSION__={}", driver == amd_driver ? 200 : 300)};
    // CDNA 3 and 4 have no texture units.
    if (!target.processor.starts_with("gfx94") && !target.processor.starts_with("gfx95"))
        arguments.emplace_back("-D__IMAGE_SUPPORT__");
    if (driver == nvidia_driver) {
        arguments.insert(arguments.end(), {"-D__NV_CL_C_VERSION=120", "-Dcl_nv_pragma_unroll",
                                           "-Dcl_nv_compiler_options", "-Dcl_nv_device_attribute_query"});
    }
    llvm::append_range(arguments, wavefront_macros(target));
    std::vector<std::string_view> extensions;
    for (const auto& [name, origin, drivers] : driver_macros) {
        if (origin == Origin::extension) extensions.push_back(name);
        if (origin == Origin::builtins) arguments.push_back(fmt::format("-D{}", name));
        if ((drivers & driver) == 0) arguments.push_back(fmt::format("-D{}{}", absent_prefix, name));
    }
    arguments.push_back(fmt::format("-cl-ext=+{}", fmt::join(extensions, ",+")));
    return arguments;
}

std::vector<std::string> driver_features(const Target& target) {
    std::vector<std::string> names;
    for (const auto& [name, origin, drivers] : driver_macros) {
        if (origin != Origin::target && (drivers & driver_of(target)) != 0 && !name.starts_with("cl_clang"))
            names.emplace_back(name);
    }
    return names;
}

void hide_absent_macros(clang::CompilerInstance& clang, const Source& source) {
    const std::vector<std::string> given = given_macros(source);
    std::vector<std::string> names;
    for (const auto& [macro, is_removal] : clang.getPreprocessorOpts().Macros) {
        if (macro.starts_with(absent_prefix) &&
            !llvm::is_contained(given, macro.substr(absent_prefix.size())))
            names.push_back(macro.substr(absent_prefix.size()));
    }
    on_preprocessor(clang, [names](clang::Preprocessor& preprocessor) {
        preprocessor.addPPCallbacks(std::make_unique<Hider>(preprocessor, names));
    });
}

}  // namespace perfcast::frontend
