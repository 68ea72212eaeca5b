#include "launch/plain_code.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <optional>

#include "support/text.hpp"

namespace perfcast {
namespace {

constexpr auto qualifiers =
    std::to_array<std::string_view>({"__kernel", "__global", "__local", "__constant", "__private",
                                     "__generic", "__read_only", "__write_only", "__read_write"});

/// `head` is what stands before a body, from the end of the last declaration or directive.
std::optional<KernelText> read_kernel_head(std::string_view head) {
    const auto words = split(head, " \t\n()");
    std::size_t opening = head.find('(', head.find("void"));
    if (std::ranges::find(words, "kernel") == words.end() || opening == std::string_view::npos)
        return std::nullopt;
    const auto name_before = [&] { return split(trim(head.substr(0, opening)), " \t\n)").back(); };
    // Past any attribute between `void` and the name.
    for (int depth = 0;
         opening < head.size() && (depth > 0 || head[opening] != '(' || name_before() == "__attribute__");
         ++opening)
        depth += head[opening] == '(' ? 1 : head[opening] == ')' ? -1 : 0;
    return KernelText{.name = std::string(name_before()), .parameters = head.substr(opening)};
}

}  // namespace

bool is_word_letter(char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

std::vector<std::string_view> words_in(std::string_view code) {
    std::vector<std::string_view> words;
    while (!code.empty()) {
        const std::string_view word(code.begin(), std::ranges::find_if_not(code, is_word_letter));
        if (!word.empty() && (word.front() < '0' || word.front() > '9')) words.push_back(word);
        code.remove_prefix(word.empty() ? piece_length(code) : word.size());
    }
    return words;
}

std::size_t until_unescaped(std::string_view text, std::string_view ends) {
    std::size_t at = 1;
    while (at < text.size() && ends.find(text[at]) == std::string_view::npos) at += text[at] == '\\' ? 2 : 1;
    return std::min(at, text.size());
}

std::size_t piece_length(std::string_view text) {
    if (text.starts_with("//")) return until_unescaped(text, "\n");
    if (text.starts_with("/*")) return std::min(text.find("*/", 2), text.size() - 2) + 2;
    if (text[0] != '"' && text[0] != '\'') return 1;
    return std::min(until_unescaped(text, text[0] == '"' ? "\"\n" : "'\n") + 1, text.size());
}

std::string define_lines(const std::map<std::string, std::string>& defines) {
    std::string lines;
    for (const auto& [name, body] : defines) lines += fmt::format("#define {} {}\n", name, body);
    return lines;
}

std::vector<KernelText> find_kernel_texts(std::string_view plain) {
    std::vector<KernelText> kernels;
    std::size_t start = 0;
    std::size_t body = 0;
    int depth = 0;
    for (std::size_t at = 0; at < plain.size(); ++at) {
        const char letter = plain[at];
        if (letter == '"' || letter == '\'' || letter == '#')
            at += until_unescaped(plain.substr(at), letter == '#' ? "\n" : std::string_view(&letter, 1));
        if (letter == '{' && depth++ == 0) body = at;
        const bool ends_body = letter == '}' && depth == 1;
        if (letter == '}' && depth > 0) --depth;
        if (ends_body) {
            if (auto kernel = read_kernel_head(plain.substr(start, body - std::min(start, body)))) {
                kernel->whole = plain.substr(start, at + 1 - start);
                kernels.push_back(std::move(*kernel));
            }
        }
        if (depth == 0 && (letter == '}' || letter == ';' || letter == '#')) start = at + 1;
    }
    return kernels;
}

std::string plain_code(std::string_view code) {
    std::string plain;
    while (!code.empty()) {
        std::size_t length = piece_length(code);
        if (code.starts_with("/*")) {
            plain += ' ';
        } else if (!code.starts_with("//")) {
            while (is_word_letter(code[0]) && length < code.size() && is_word_letter(code[length])) ++length;
            const std::string_view word = code.substr(0, length);
            plain +=
                length > 2 && std::ranges::find(qualifiers, word) != qualifiers.end() ? word.substr(2) : word;
        }
        code.remove_prefix(length);
    }
    return plain;
}

std::string compact_code(std::string_view code) {
    std::string compact;
    bool follows_blank = false;
    for (const char letter : plain_code(code)) {
        const bool is_blank = std::isspace(static_cast<unsigned char>(letter)) != 0;
        if (follows_blank && is_word_letter(letter) && !compact.empty() && is_word_letter(compact.back()))
            compact += ' ';
        if (!is_blank) compact += letter;
        follows_blank = is_blank;
    }
    return compact;
}

}  // namespace perfcast
