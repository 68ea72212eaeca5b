// OpenCL source without the differences that mean nothing. This needs no compiler, so it takes any text.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace perfcast {

bool is_word_letter(char letter);

/// Its names and keywords, in order.
std::vector<std::string_view> words_in(std::string_view code);

/// The length up to the first of `ends`, after the first letter, that no backslash escapes.
std::size_t until_unescaped(std::string_view text, std::string_view ends);

/// The length of the comment, string or other character that `text` starts with.
std::size_t piece_length(std::string_view text);

/// Without comments, and with `global` for `__global` and the like.
std::string plain_code(std::string_view code);

/// The same, with no blank but those between two words.
std::string compact_code(std::string_view code);

/// A directive for each macro.
std::string define_lines(const std::map<std::string, std::string>& defines);

struct KernelText {
    std::string name;
    std::string_view parameters;
    std::string_view whole;  ///< from its first attribute or qualifier to its closing brace
};

/// The kernels that plain code spells out, as opposed to those that macros make.
std::vector<KernelText> find_kernel_texts(std::string_view plain);

}  // namespace perfcast
