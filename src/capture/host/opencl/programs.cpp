#include "capture/host/opencl/programs.hpp"

#include <regex>

#include <llvm/IR/Constants.h>

#include "frontend/join_sources.hpp"
#include "frontend/preprocess.hpp"
#include "launch/compiler_flags.hpp"
#include "perfcast/json.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace perfcast::host::opencl {
namespace {

/// Our binaries hold their source, and so serve any later run.
constexpr std::string_view binary_start = "perfcast OpenCL binary 1\n";

Target compiled_for() {
    return visible_target(Gpu::Access()->device().target(), Language::opencl);
}

Json record_of(const Source& source) {
    Json record{{"code", source.files.front().text}, {"language", "opencl"}};
    if (!source.defines.empty()) record["defines"] = source.defines;
    if (!source.options.empty()) record["options"] = source.options;
    return record;
}

std::string text_of(const Json& bytes) {
    return {bytes.get_binary().begin(), bytes.get_binary().end()};
}

/// Gives its "record", its "build_options" and its "type".
Json read_binary(const std::string& binary) {
    const Json contents = binary.starts_with(binary_start) ? Json::parse(binary.substr(binary_start.size()),
                                                                         nullptr, /*allow_exceptions=*/false)
                                                           : Json();
    if (contents.contains("record") && contents["record"].contains("code") &&
        contents.contains("build_options") && contents.contains("type"))
        return contents;
    Gpu::Access()->journal().warn(
        "the program loads a binary that another driver made; have it build from source, or clear its cache");
    throw wire::Failure{CL_INVALID_BINARY};
}

/// What Clang notes of a parameter, in the words of clGetKernelArgInfo.
Json describe_parameter(const llvm::Function* function, const Parameter& parameter, unsigned index) {
    const auto noted = [&](const char* kind) {
        const llvm::MDNode* node = function != nullptr ? function->getMetadata(kind) : nullptr;
        return node != nullptr ? llvm::cast<llvm::MDString>(node->getOperand(index))->getString() : "";
    };
    constexpr auto kinds = std::to_array({"value", "buffer", "local", "image", "sampler"});
    constexpr auto spaces = std::to_array<cl_uint>(
        {CL_KERNEL_ARG_ADDRESS_GLOBAL, CL_KERNEL_ARG_ADDRESS_CONSTANT, CL_KERNEL_ARG_ADDRESS_LOCAL,
         CL_KERNEL_ARG_ADDRESS_PRIVATE, CL_KERNEL_ARG_ADDRESS_GLOBAL});
    constexpr auto accesses = std::to_array<llvm::StringRef>({"read_only", "write_only", "read_write"});
    const auto access = std::ranges::find(accesses, noted("kernel_arg_access_qual")) - accesses.begin();
    cl_bitfield qualifiers = 0;
    for (const auto& [word, bit] : {std::pair{"const", CL_KERNEL_ARG_TYPE_CONST},
                                    {"restrict", CL_KERNEL_ARG_TYPE_RESTRICT},
                                    {"volatile", CL_KERNEL_ARG_TYPE_VOLATILE}}) {
        if (noted("kernel_arg_type_qual").contains(word)) qualifiers |= static_cast<cl_bitfield>(bit);
    }
    return {{"name", parameter.name},
            {"kind", kinds.at(static_cast<std::size_t>(parameter.kind))},
            {"size", parameter.type.size},
            {"type", noted("kernel_arg_type").str()},
            {"space", spaces.at(static_cast<std::size_t>(parameter.space))},
            {"access", CL_KERNEL_ARG_ACCESS_READ_ONLY + access},
            {"qualifiers", qualifiers}};
}

Json describe_kernels(const frontend::Unit& unit) {
    Json kernels = Json::array();
    for (const Signature& kernel : unit.kernels) {
        const llvm::Function* function = unit.module->ir->getFunction(kernel.name);
        Json parameters = Json::array();
        for (const auto& [index, parameter] : llvm::enumerate(kernel.parameters))
            parameters.push_back(describe_parameter(function, parameter, static_cast<unsigned>(index)));
        kernels.push_back({{"name", kernel.name},
                           {"parameters", parameters},
                           {"required_local", kernel.required_local.value_or(Size3{})}});
    }
    return kernels;
}

/// No shell has read them, so the quotes of a character are its own.
std::vector<std::string> split_build_options(const std::string& text) {
    static const std::regex character(R"(=('\\?[^"\\]')(?=\s|$))");
    return split_command(std::regex_replace(text, character, R"(="$1")"));
}

/// Built-ins have mangled names, or are Clang's own.
void refuse_undefined(const frontend::Unit& unit) {
    for (const llvm::Function& function : *unit.module->ir) {
        const llvm::StringRef name = function.getName();
        if (function.isDeclaration() && !function.use_empty() && !function.isIntrinsic() &&
            !name.starts_with("_") && !name.ends_with("printf"))
            refuse(ErrorCode::compile_error, "the function '{}' is called, and nothing defines it",
                   name.str());
    }
    for (const llvm::GlobalVariable& variable : unit.module->ir->globals()) {
        if (variable.isDeclaration() && !variable.use_empty() && !variable.getName().starts_with("_") &&
            variable.isConstant())
            refuse(ErrorCode::compile_error, "the variable '{}' is used, and nothing defines it",
                   variable.getName().str());
    }
}

}  // namespace

Source Programs::source_of(const Json& request) {
    if (request.contains("inputs")) {
        std::vector<Source> parts;
        for (const std::size_t input : request["inputs"]) parts.push_back(programs_.at(input).source);
        return frontend::join_sources(parts, compiled_for());
    }
    const std::filesystem::path folder = text_of(request["folder"]);
    Source source{.files = {{.name = "<source>", .text = decode_text(text_of(request["code"]))}},
                  .include_dirs = {folder},
                  .options = with_paths_from(folder, split_build_options(text_of(request["options"])))};
    if (request["headers"].empty()) return source;
    const std::filesystem::path headers = folder_ / fmt::format("headers{}", ++header_folders_);
    source.include_dirs.insert(source.include_dirs.begin(), headers);
    for (const Json& header : request["headers"]) {
        const std::filesystem::path name = std::filesystem::path(text_of(header[0])).lexically_normal();
        if (!name.has_filename() || name.is_absolute() || *name.begin() == "..")
            refuse(ErrorCode::compile_error, "the header '{}' needs a name within its folder", name.string());
        std::filesystem::create_directories((headers / name).parent_path());
        replace_file(headers / name, text_of(header[1]));
    }
    return source;
}

std::size_t Programs::add(Source source, const std::string& build_options) {
    const auto find_same = [&] {
        return std::ranges::find_if(programs_, [&](const Program& other) {
            return other.source.files.front().text == source.files.front().text &&
                   other.source.defines == source.defines && other.source.options == source.options;
        });
    };
    source.files.front().name = fmt::format("program{}.cl", programs_.size() + 1);
    const auto names_folder = [](const std::string& option) { return option.starts_with("-I"); };
    if (source.files.front().text.find("include") != std::string::npos ||
        llvm::any_of(source.options, names_folder))
        source = frontend::make_standalone(source, compiled_for()).source;
    source.include_dirs.clear();
    if (const auto same = find_same(); same != programs_.end())
        return static_cast<std::size_t>(same - programs_.begin());
    frontend::Unit unit = frontend::parse_unit(source, compiled_for(), {.all = true});
    programs_.push_back(
        {.source = std::move(source), .build_options = build_options, .units = {std::move(unit)}});
    return programs_.size() - 1;
}

Json Programs::build(const Json& request) try {
    const Compiling compiling;
    const Json stored = request.contains("binary") ? read_binary(text_of(request["binary"])) : Json();
    const cl_uint type = request.contains("type") ? request["type"] : stored["type"];
    const std::size_t number =
        stored.is_null() ? add(source_of(request), decode_text(text_of(request["options"])))
                         : add(load_source(parse_launch(stored["record"])), stored["build_options"]);
    const Program& program = programs_[number];
    if (type == CL_PROGRAM_BINARY_TYPE_EXECUTABLE) refuse_undefined(*program.units.front());
    const std::string binary = std::string(binary_start) + to_line({{"record", record_of(program.source)},
                                                                    {"build_options", program.build_options},
                                                                    {"type", type}});
    return {{"program", number},
            {"type", type},
            {"binary", binary},
            {"kernels", describe_kernels(*program.units.front())}};
} catch (const Error& error) {
    Gpu::Access()->journal().warn(fmt::format("a program does not build: {}", error.what()));
    return {{"log", fmt::format("error: {}\n", error.what())}};
}

LoadedKernel& Programs::kernel(const Json& request, bool has_offset) {
    const std::size_t number = request["program"];
    const std::size_t index = request["kernel"];
    Program& program = programs_.at(number);
    if (const auto known = program.kernels.find({index, has_offset}); known != program.kernels.end())
        return known->second;

    const Compiling compiling;
    std::optional<frontend::Unit>& unit = program.units.at(has_offset ? 1 : 0);
    if (!unit) {
        Source offset = program.source;
        offset.has_offset = true;
        unit = frontend::parse_unit(offset, compiled_for(), {.all = true});
    }
    Json record = record_of(program.source);
    record["code_path"] = program.source.files.front().name;
    if (!program.build_options.empty()) record["build_options"] = program.build_options;
    LoadedKernel& loaded =
        program.kernels.try_emplace({index, has_offset}, *unit, number, unit->kernels.at(index), record)
            .first->second;
    loaded.code();
    return loaded;
}

}  // namespace perfcast::host::opencl
