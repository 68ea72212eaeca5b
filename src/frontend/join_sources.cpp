#include "frontend/join_sources.hpp"

#include <set>

#include <llvm/ADT/STLExtras.h>

#include "frontend/preprocess.hpp"
#include "launch/plain_code.hpp"
#include "support/text.hpp"

namespace perfcast::frontend {
namespace {

/// Stands for `#pragma unroll` while macros are expanded, so that its count is too.
constexpr std::string_view unroll_marker = "perfcast_unroll_hint";

std::string expanded(Source source, const Target& target) {
    std::string marked;
    for (const std::string_view line : split(source.files.front().text, "\n")) {
        const auto words = words_in(line);
        const bool is_hint =
            line.starts_with('#') && words.size() > 1 && words[0] == "pragma" && words[1] == "unroll";
        marked +=
            is_hint ? fmt::format("{}{}\n", unroll_marker, line.substr(line.find("unroll") + words[1].size()))
                    : fmt::format("{}\n", line);
    }
    source.files.front().text = marked;
    std::string text = expand_macros(source, target);
    for (std::size_t at = 0; (at = text.find(unroll_marker, at)) != std::string::npos;)
        text.replace(at, unroll_marker.size(), "\n#pragma unroll");
    return text;
}

/// The declarations, definitions and directives at the top level.
std::vector<std::string_view> top_level_pieces(std::string_view text) {
    std::vector<std::string_view> pieces;
    std::size_t start = 0;
    int depth = 0;
    bool is_function = false;
    for (std::size_t at = 0; at < text.size();) {
        const char letter = text[at];
        if (letter == '{' && depth == 0) {
            const std::string_view head = trim(text.substr(start, at - start));
            is_function = head.ends_with(')') && !head.starts_with("typedef") &&
                          !head.starts_with("struct __attr") && head.find('=') == std::string_view::npos;
        }
        depth += letter == '{' ? 1 : letter == '}' ? -1 : 0;
        at += letter == '#' ? until_unescaped(text.substr(at), "\n") : piece_length(text.substr(at));
        if (depth == 0 && (letter == ';' || letter == '#' || (letter == '}' && is_function))) {
            pieces.push_back(text.substr(start, at - start));
            start = at;
        }
    }
    return pieces;
}

/// What a piece defines for its own file alone: a static or inline thing, or a type.
std::string_view private_name(std::string_view piece) {
    const std::vector<std::string_view> words = words_in(piece);
    if (words.size() < 2) return {};
    if (words[0] == "typedef") return words.back();
    if (words[0] == "struct" && trim(piece.substr(piece.find(words[1]) + words[1].size())).starts_with('{'))
        return words[1];
    bool is_private = false;
    for (const std::string_view word : words) {
        is_private |= word == "static" || word == "inline";
        const std::string_view after =
            trim(piece.substr(static_cast<std::size_t>(word.data() - piece.data()) + word.size()));
        if (word != "__attribute__" && !after.empty() && llvm::StringRef("([=;").contains(after.front()))
            return is_private && !(after.front() == '(' && piece.ends_with(';')) ? word : std::string_view();
    }
    return {};
}

}  // namespace

Source join_sources(std::span<const Source> parts, const Target& target) {
    if (parts.size() == 1) return parts.front();
    Source whole{.files = {{.name = parts.front().files.front().name}}};
    std::string& text = whole.files.front().text;
    std::set<std::string> seen;
    std::set<std::string, std::less<>> private_names;
    for (const auto& [index, part] : llvm::enumerate(parts)) {
        const std::string own = expanded(part, target);
        std::vector<std::string_view> renamed;
        std::string body;
        for (const std::string_view piece : top_level_pieces(own)) {
            const auto is_renamed = [&](std::string_view word) { return llvm::is_contained(renamed, word); };
            const bool is_new =
                seen.insert(compact_code(piece)).second || llvm::any_of(words_in(piece), is_renamed);
            if (!is_new && !trim(piece).starts_with('#')) continue;
            body += piece;
            if (const std::string_view name = private_name(piece);
                !name.empty() && !private_names.emplace(name).second)
                renamed.push_back(name);
        }
        for (const std::string_view name : renamed)
            text += fmt::format("#define {0} {0}_of_part_{1}\n", name, index + 1);
        text += body + '\n';
        for (const std::string_view name : renamed) text += fmt::format("#undef {}\n", name);
        for (const std::string& option : part.options) {
            const bool is_version = option.starts_with("-cl-std=");
            // Only what all parts allow may loosen the arithmetic.
            const auto has_it = [&](const Source& other) {
                return llvm::is_contained(other.options, option);
            };
            if (!llvm::is_contained(whole.options, option) && (is_version || llvm::all_of(parts, has_it)))
                whole.options.push_back(option);
        }
    }
    // The latest version comes last, and so decides.
    llvm::sort(whole.options);
    return whole;
}

}  // namespace perfcast::frontend
