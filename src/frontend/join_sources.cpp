#include "frontend/join_sources.hpp"

#include <set>
#include <utility>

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

/// Without what its brackets of any kind hold.
std::string outline_of(std::string_view code) {
    std::string outline;
    int depth = 0;
    for (; !code.empty(); code.remove_prefix(piece_length(code))) {
        depth -= llvm::StringRef(")]}").contains(code.front()) ? 1 : 0;
        if (depth <= 0) outline += code.front();
        depth += llvm::StringRef("([{").contains(code.front()) ? 1 : 0;
    }
    return outline;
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
                          !head.starts_with("struct __attr") &&
                          outline_of(head).find('=') == std::string::npos;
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

using Symbols = std::set<std::string, std::less<>>;

struct Declaration {
    std::string_view text;
    Symbols names;
    bool is_private = false;  ///< to its file, as types and what is static or inline are
};

void add_enumerators(std::string_view text, Symbols& names) {
    const std::string outline(outline_of(text.substr(text.find('{') + 1)));
    for (const std::string_view item : split(std::string_view(outline).substr(0, outline.find('}')), ",")) {
        if (const auto words = words_in(item); !words.empty()) names.emplace(words.front());
    }
}

Declaration read_declaration(std::string_view text) {
    Declaration declaration{.text = text};
    if (trim(text).starts_with('#')) return declaration;
    const std::string outline(outline_of(text));
    std::string_view before;
    bool is_value = false;
    for (const std::string_view word : words_in(outline)) {
        const std::string_view after = trim(std::string_view(word.end(), outline.data() + outline.size()));
        const char next = after.empty() ? ' ' : after.front();
        const bool is_tag = next == '{' && (before == "struct" || before == "union" || before == "enum");
        if (next == '{' && (word == "enum" || before == "enum")) add_enumerators(text, declaration.names);
        declaration.is_private |= is_tag ||
                                  llvm::is_contained({"static", "inline", "typedef", "sampler_t"}, word) ||
                                  (word == "enum" && next == '{');
        if (is_tag || (!is_value && word != "__attribute__" && llvm::StringRef("([=;,").contains(next)))
            declaration.names.emplace(word);
        is_value = next == '=' || (is_value && next != ',');
        before = word;
    }
    return declaration;
}

bool mentions(const Declaration& declaration, const Symbols& names) {
    return llvm::any_of(words_in(declaration.text),
                        [&](std::string_view word) { return names.contains(word); });
}

/// The private names of a part that are `taken`, unless they mean what they did in the code that was `seen`.
Symbols clashing_names(const std::vector<Declaration>& part, const Symbols& taken, const Symbols& seen) {
    Symbols clashing;
    for (std::size_t before = SIZE_MAX; std::exchange(before, clashing.size()) != clashing.size();) {
        for (const Declaration& each : part) {
            if (!each.is_private || (seen.contains(compact_code(each.text)) && !mentions(each, clashing)))
                continue;
            std::ranges::set_intersection(each.names, taken, std::inserter(clashing, clashing.end()));
        }
    }
    return clashing;
}

/// Only what all parts allow may loosen the arithmetic. The latest version comes last, and so decides.
std::vector<std::string> common_options(std::span<const Source> parts) {
    std::set<std::string> options;
    for (const Source& part : parts) {
        for (const std::string& option : part.options) {
            const auto has_it = [&](const Source& other) {
                return llvm::is_contained(other.options, option);
            };
            if (option.starts_with("-cl-std=") || llvm::all_of(parts, has_it)) options.insert(option);
        }
    }
    return {options.begin(), options.end()};
}

}  // namespace

Source join_sources(std::span<const Source> parts, const Target& target) {
    if (parts.size() == 1) return parts.front();
    std::vector<std::string> texts;
    for (const Source& part : parts) texts.push_back(expanded(part, target));
    std::vector<std::vector<Declaration>> declarations;
    Symbols taken;
    for (const std::string& text : texts) {
        declarations.emplace_back();
        for (const std::string_view piece : top_level_pieces(text)) {
            Declaration each = read_declaration(piece);
            // A definition without `static` is private too after a prototype with it.
            each.is_private |= llvm::any_of(declarations.back(), [&](const Declaration& other) {
                return other.is_private && other.names == each.names;
            });
            if (!each.is_private) taken.insert(each.names.begin(), each.names.end());
            declarations.back().push_back(std::move(each));
        }
    }

    Source whole{.files = {{.name = parts.front().files.front().name}}, .options = common_options(parts)};
    std::string& text = whole.files.front().text;
    Symbols seen;
    for (const auto& [index, part] : llvm::enumerate(declarations)) {
        const Symbols renamed = clashing_names(part, taken, seen);
        for (const std::string& name : renamed)
            text += fmt::format("#define {0} {0}_of_part_{1}\n", name, index + 1);
        for (const Declaration& each : part) {
            if (trim(each.text).starts_with('#') || mentions(each, renamed) ||
                seen.insert(compact_code(each.text)).second)
                text += each.text;
            taken.insert(each.names.begin(), each.names.end());
        }
        text += '\n';
        for (const std::string& name : renamed) text += fmt::format("#undef {}\n", name);
    }
    return whole;
}

}  // namespace perfcast::frontend
