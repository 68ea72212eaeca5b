// Finds and reads the source that a launch names.
#include "perfcast/source.hpp"

#include "launch/bitcode.hpp"
#include "launch/compiler_flags.hpp"
#include "launch/host_code.hpp"
#include "launch/language.hpp"
#include "perfcast/flags.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace perfcast {
namespace {

SourceFile read_source(const std::filesystem::path& root, const std::filesystem::path& name) {
    SourceFile file{.name = name.string(), .text = read_file(root / name, "source file")};
    if (is_bitcode(file.text)) return file;
    refuse_executable(root / name, file.text);
    file.text = decode_text(file.text);
    if (file.text.find('\0') != std::string::npos) {
        refuse(ErrorCode::file_error, "source file '{}' is binary; give the kernel's text",
               (root / name).string());
    }
    return file;
}

}  // namespace

std::string to_string(const SourceLocation& location) {
    return location.line == 0 ? location.file : fmt::format("{}:{}", location.file, location.line);
}

std::string read_piped_source(std::istream& input) {
    return read_stream(input, "the source on standard input", max_text_bytes);
}

Source load_source(const Launch& launch) {
    if (launch.code.has_value() == !launch.sources.empty()) {
        refuse(ErrorCode::bad_record, "give either 'source' (a path) or 'code' (the text){}",
               launch.code ? ", not both" : "");
    }
    Source source{.defines = launch.defines, .options = with_paths_from(launch.root, launch.options)};

    // A quoted include is looked for beside the file first.
    const auto search = [&](const std::filesystem::path& folder) {
        source.include_dirs.push_back(folder.empty() ? "." : folder);
    };
    if (launch.code) {
        if (launch.code->size() > max_text_bytes) refuse_as_too_large("'code'", max_text_bytes);
        const std::filesystem::path& path = launch.code_path;
        source.files.push_back({.name = path.empty() ? "<code>" : path.string(),
                                .text = is_bitcode(*launch.code) ? *launch.code : decode_text(*launch.code)});
        search(path.empty() ? launch.root : (launch.root / path).parent_path());
    }
    for (const auto& name : launch.sources) {
        source.files.push_back(read_source(launch.root, name));
        search((launch.root / name).parent_path());
    }
    for (const auto& folder : launch.include_dirs) search(launch.root / folder);
    for (const auto& name : launch.linked_sources) {
        source.linked.push_back(read_source(launch.root, name));
        search((launch.root / name).parent_path());
    }
    bool is_wrapped = false;
    for (SourceFile& file : source.files) {
        if (launch.language.value_or(Language::opencl) != Language::opencl) break;
        if (auto kernels = opencl_in_raw_strings(file, /*even_in_host=*/launch.language.has_value())) {
            file.text = std::move(*kernels);
            is_wrapped = true;
        }
    }
    source.language = launch.language ? *launch.language
                      : is_wrapped    ? Language::opencl
                                      : guess_language(source);
    source.has_offset = source.language == Language::opencl &&
                        std::ranges::any_of(launch.offset, [](std::uint64_t first) { return first > 0; });
    return source;
}

}  // namespace perfcast
