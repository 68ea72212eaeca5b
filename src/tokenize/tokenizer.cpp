#include "tokenize/tokenizer.hpp"

#include "core/text.hpp"
#include "tokenize/bytes.hpp"
#include "tokenize/merger.hpp"
#include "tokenize/splitter.hpp"
#include "tokenize/trainer.hpp"

namespace perfcast::learn {

struct Tokenizer::Tables {
    explicit Tables(Definition read)
        : definition(std::move(read)),
          splitter(definition),
          merger(definition),
          bytes(definition.vocabulary.size()) {
        for (const auto& [text, id] : definition.vocabulary) bytes[id] = unspell_bytes(text).value_or(text);
        for (const AddedToken& token : definition.added) {
            if (std::cmp_greater_equal(token.id, bytes.size())) bytes.push_back(token.content);
        }
    }

    Definition definition;
    Splitter splitter;
    Merger merger;
    /// What each id stands for.
    std::vector<std::string> bytes;
};

Tokenizer Tokenizer::load(const std::filesystem::path& folder) {
    return Tokenizer(std::make_shared<Tables>(read_definition(folder)));
}

Tokenizer Tokenizer::learn(std::span<const std::string> texts, std::span<const std::string> phrases,
                           std::size_t size) {
    return Tokenizer(std::make_shared<Tables>(learn_definition(texts, phrases, size)));
}

void Tokenizer::save(const std::filesystem::path& folder) const {
    write_definition(tables_->definition, folder);
}

std::vector<Token> Tokenizer::encode(std::string_view text) const {
    std::vector<Token> tokens;
    tables_->splitter.split(
        text, [&](std::string_view word) { tables_->merger.append(word, tokens); },
        [&](Token token) { tokens.push_back(token); });
    return tokens;
}

std::string Tokenizer::decode(std::span<const Token> tokens) const {
    std::string text;
    for (const Token token : tokens) {
        if (token < 0 || std::cmp_greater_equal(token, size())) {
            refuse(ErrorCode::bad_model, "there is no token {}; the tokenizer has {}", token, size());
        }
        text += tables_->bytes[token];
    }
    return text;
}

std::size_t Tokenizer::size() const {
    return tables_->bytes.size();
}

Token Tokenizer::end_of_text() const {
    return tables_->definition.end_of_text;
}

}  // namespace perfcast::learn
