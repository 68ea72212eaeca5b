// What the tools' command lines share.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tools {

inline constexpr int exit_refused = 1;
inline constexpr int exit_usage = 2;

/// In the reversed order that CLI11 takes, with OpenCL's single-dash options made ordinary ones.
inline std::vector<std::string> command_words(int argc, const char* const* argv) {
    std::vector<std::string> words;
    for (int i = argc - 1; i > 0; --i) {
        const std::string word = argv[i];
        const bool is_bare = word.starts_with("-cl-") && std::string_view(argv[i - 1]) != "--option";
        words.push_back(is_bare ? "--option=" + word : word);
    }
    return words;
}

}  // namespace tools
