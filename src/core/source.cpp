// Finds and reads the source that a launch names.
#include "perfcast/source.hpp"

#include "core/files.hpp"
#include "core/text.hpp"
#include "perfcast/launch.hpp"

namespace perfcast {
namespace {

Language language_of(const std::filesystem::path& path) {
    const std::string extension = to_lower(path.extension().string());
    if (extension == ".cu" || extension == ".cuh") return Language::cuda;
    if (extension == ".hip") return Language::hip;
    if (extension == ".cpp" || extension == ".cc" || extension == ".cxx") return Language::openmp;
    return Language::opencl;
}

}  // namespace

std::string to_string(const SourceLocation& location) {
    return location.line == 0 ? location.file : fmt::format("{}:{}", location.file, location.line);
}

Source load_source(const Launch& launch) {
    if (launch.code.has_value() == !launch.sources.empty()) {
        refuse(ErrorCode::bad_record, "give either 'source' (a path) or 'code' (the text){}",
               launch.code ? ", not both" : "");
    }
    Source source{.defines = launch.defines, .options = launch.options};
    source.language =
        launch.language.value_or(launch.code ? Language::opencl : language_of(launch.sources.back()));

    // A quoted include is looked for beside the file first.
    const auto search = [&](const std::filesystem::path& folder) {
        source.include_dirs.push_back(folder.empty() ? "." : folder);
    };
    if (launch.code) {
        source.files.push_back({.name = "<code>", .text = decode_text(*launch.code)});
        search(launch.root);
    }
    for (const auto& name : launch.sources) {
        const std::filesystem::path path = launch.root / name;
        source.files.push_back({.name = name.string(), .text = decode_text(read_file(path, "source file"))});
        if (source.files.back().text.find('\0') != std::string::npos) {
            refuse(ErrorCode::file_error, "source file '{}' is binary; give the kernel's text",
                   path.string());
        }
        search(path.parent_path());
    }
    for (const auto& folder : launch.include_dirs) search(launch.root / folder);
    return source;
}

}  // namespace perfcast
