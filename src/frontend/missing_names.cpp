#include "frontend/missing_names.hpp"

#include <set>

#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendActions.h>
#include <clang/Lex/Token.h>
#include <llvm/ADT/SetVector.h>

#include "launch/directives.hpp"
#include "launch/plain_code.hpp"
#include "support/text.hpp"

namespace perfcast::frontend {
namespace {

constexpr std::size_t most_named = 40;

using Names = llvm::SetVector<std::string, std::vector<std::string>, std::set<std::string>>;

bool is_shouted(std::string_view name) {
    return llvm::none_of(name, llvm::isLower) && llvm::any_of(name, llvm::isUpper);
}

bool is_vendors(std::string_view function) {
    return starts_with_any(function, std::array{"__builtin_amdgcn_", "__nvvm_", "intel_", "qcom_", "arm_"});
}

/// Clang says nothing of the names within a declaration that it has given up on. This judges each name by the
/// tokens around it instead, and takes it for declared where those allow that.
class NameCensus : public clang::SyntaxOnlyAction {
public:
    void see(const clang::Token& token) {
        namespace tok = clang::tok;
        if (last_.is(tok::identifier) && token.is(tok::l_paren)) called.insert(name_of(last_));
        if (last_.is(tok::identifier)) {
            const bool is_listed = depth_ == 0 && !is_in_values_ &&
                                   (before_.is(tok::comma) || (before_.is(tok::l_brace) && is_in_enum_));
            const bool follows_type = may_end_type(before_) || (before_.is(tok::star) && points_to_type_);
            if (is_listed || follows_type || token.isOneOf(tok::equal, tok::plusplus) ||
                before_.isOneOf(tok::period, tok::arrow, tok::kw_goto) ||
                (token.is(tok::colon) && before_.isOneOf(tok::semi, tok::l_brace)))
                declared.insert(name_of(last_));
            if (!getCompilerInstance().getSourceManager().isInSystemHeader(last_.getLocation()))
                used.insert(name_of(last_));
        }
        is_in_enum_ = token.is(tok::kw_enum) || (is_in_enum_ && token.isNot(tok::semi));
        is_in_values_ =
            (token.is(tok::l_brace) && last_.is(tok::equal)) || (is_in_values_ && token.isNot(tok::r_brace));
        if (token.is(tok::star) && last_.isNot(tok::star)) points_to_type_ = may_end_type(last_);
        depth_ += token.isOneOf(tok::l_paren, tok::l_square)   ? 1
                  : token.isOneOf(tok::r_paren, tok::r_square) ? -1
                                                               : 0;
        // A qualifier may stand on either side of a type.
        if (token.isOneOf(tok::kw_const, tok::kw_restrict, tok::kw_volatile)) return;
        before_ = std::exchange(last_, token);
    }

    Names used;
    std::set<std::string> declared;
    std::set<std::string> called;

private:
    static std::string name_of(const clang::Token& token) {
        return token.getIdentifierInfo()->getName().str();
    }

    static bool may_end_type(const clang::Token& token) {
        namespace tok = clang::tok;
        if (llvm::StringRef(tok::getTokenName(token.getKind())).starts_with("image")) return true;
        return token.isOneOf(tok::identifier, tok::r_brace, tok::kw_void, tok::kw_bool, tok::kw_char,
                             tok::kw_short, tok::kw_int, tok::kw_long, tok::kw_unsigned, tok::kw_half,
                             tok::kw_float, tok::kw_double, tok::kw_struct, tok::kw_union, tok::kw_enum);
    }

    clang::Token last_{};
    clang::Token before_{};
    bool points_to_type_ = false;
    bool is_in_enum_ = false;
    bool is_in_values_ = false;  ///< of an initialiser
    int depth_ = 0;
};

/// Calls `visit` with each line and the innermost condition over it that a macro would make true, or "".
void for_each_line(const std::vector<SourceFile>& files,
                   const std::function<void(const LogicalLine&, const std::string&)>& visit) {
    for (const SourceFile& file : files) {
        std::vector<std::string> conditions{""};
        std::vector<std::string> otherwise{""};  // What an `#else` would need.
        for (const LogicalLine& line : logical_lines(file.text)) {
            if (!line.is_conditional()) {
                visit(line, conditions.back());
                continue;
            }
            const std::string of_else = otherwise.back();
            if (!line.directive.starts_with("if") && conditions.size() > 1) {
                conditions.pop_back();
                otherwise.pop_back();
            }
            if (line.directive == "endif") continue;
            std::string test(trim(
                std::string_view(line.text).substr(line.text.find(line.directive) + line.directive.size())));
            const bool is_negated = line.directive.ends_with("ndef");
            otherwise.push_back(is_negated ? test : "");
            if (line.directive == "else") test = of_else;
            // No flag sets what tells compilers or devices apart.
            const std::vector<std::string_view> names = words_in(test);
            const bool is_switch =
                !is_negated && !test.starts_with('!') && llvm::any_of(names, [](std::string_view name) {
                    return name != "defined" && !name.starts_with("cl_") && !name.starts_with("__CUDA") &&
                           !name.starts_with("__HIP");
                });
            conditions.push_back(is_switch ? test : conditions.back());
        }
    }
}

bool declares(const LogicalLine& line, std::string_view name) {
    const std::vector<std::string_view> words = words_in(line.text);
    if (!line.directive.empty()) return line.directive == "define" && words.size() > 1 && words[1] == name;
    const std::string_view text = line.text;
    return llvm::any_of(words, [&](std::string_view word) {
        const auto at = static_cast<std::size_t>(word.data() - text.data());
        const std::string_view before = trim(text.substr(0, at));
        const std::string_view after = trim(text.substr(at + word.size()));
        return word == name && !before.empty() && !before.ends_with("return") && !before.ends_with("else") &&
               (is_word_letter(before.back()) || before.back() == '}') && !after.empty() &&
               llvm::StringRef(";[=(,)").contains(after.front());
    });
}

/// "-D A" for the test of one macro, "-D A=2" for that of its value, or else the test itself.
std::string switch_for(const std::string& test) {
    std::vector<std::string_view> names = words_in(test);
    std::erase(names, "defined");
    const auto sides = split(test, "=");
    if (names.size() == 1 && test.find_first_of("<>=!") == std::string::npos)
        return fmt::format("-D {}", names[0]);
    if (sides.size() == 3 && sides[0] == names.front() && !sides[2].empty() &&
        llvm::all_of(sides[2], llvm::isDigit))
        return fmt::format("-D {}={}", sides[0], sides[2]);
    return fmt::format("macros that meet `#if {}`", excerpt(test, 100));
}

std::string listed(const Names& names, std::string_view between) {
    const auto shown = names.getArrayRef().take_front(most_named);
    return fmt::format("{}{}", fmt::join(shown, between), names.size() > shown.size() ? ", ..." : "");
}

}  // namespace

bool looks_like_macro(const Undeclared& name) {
    // What C, C++ and CUDA have and a kernel in another language lacks, and what a compiler reserves.
    constexpr auto foreign = std::to_array<std::string_view>(
        {"threadIdx", "blockIdx", "blockDim", "gridDim", "warpSize", "dim3", "std", "nullptr", "template",
         "class", "namespace", "using", "FILE"});
    const llvm::StringRef text = name.name;
    const bool is_c_type = text.ends_with("_t") && (text.starts_with("int") || text.starts_with("uint"));
    const llvm::StringRef stem = text.rtrim("0123456789");
    const bool is_vector_type =
        stem != text && llvm::is_contained({"char", "uchar", "short", "ushort", "int", "uint", "long",
                                            "ulong", "half", "float", "double"},
                                           stem);
    if (is_c_type || is_vector_type || text.starts_with("__") || text.starts_with("cl_") ||
        text.starts_with("CLK_") || llvm::is_contained(foreign, std::string_view(text)))
        return false;
    return is_shouted(text) || !name.resembles_another;
}

std::string explain_missing_names(const Source& source, std::vector<std::string> arguments,
                                  const ClangRun& failed) {
    // Whatever follows a missing header would be in it.
    if (failed.undeclared.empty() || failed.first_error.find("file not found") != std::string::npos)
        return "";
    arguments.insert(arguments.end(), {"-ferror-limit", "1000"});
    NameCensus census;
    ClangRun run =
        run_action(source, arguments, census, [&](const clang::Token& token) { census.see(token); });
    for (const std::string& name : census.used) {
        if (is_shouted(name) && !census.declared.contains(name)) run.undeclared.push_back({.name = name});
    }
    std::map<std::string, Names> switches;
    for (const Undeclared& each : run.undeclared) switches[each.name];
    llvm::append_range(run.headers, source.files);
    for_each_line(run.headers, [&](const LogicalLine& line, const std::string& test) {
        for (const std::string_view word :
             test.empty() ? std::vector<std::string_view>() : words_in(line.text)) {
            const auto missing = switches.find(std::string(word));
            if (missing != switches.end() && declares(line, word)) missing->second.insert(switch_for(test));
        }
    });

    Names macros;
    Names functions;
    Names vendors;
    std::map<std::string, Names> by_switches;
    for (const Undeclared& each : run.undeclared) {
        const std::string& name = each.name;
        if (!switches[name].empty()) {
            by_switches[listed(switches[name], " or ")].insert(name);
        } else if (!is_shouted(name) && census.called.contains(name)) {
            if (!each.resembles_another) (is_vendors(name) ? vendors : functions).insert(name);
        } else if (looks_like_macro(each) && (is_shouted(name) || !census.declared.contains(name))) {
            macros.insert(name);
        }
    }
    std::string text;
    for (const auto& [flags, names] : by_switches)
        text += fmt::format("\n{} would be declared with {}", listed(names, ", "), flags);
    if (!macros.empty()) {
        text += fmt::format("\nnothing defines {}; if the host does, pass {} with -D NAME=VALUE",
                            listed(macros, ", "), macros.size() == 1 ? "it" : "each");
    }
    if (!vendors.empty())
        text += fmt::format("\nonly another vendor's devices have {}", listed(vendors, ", "));
    if (!functions.empty()) {
        text += fmt::format(
            "\nno function is called {}; if the host puts another file before this one, name that first",
            listed(functions, " or "));
    }
    return text;
}

std::string explain_hidden_kernels(const std::vector<SourceFile>& files) {
    Names switches;
    for_each_line(files, [&](const LogicalLine& line, const std::string& test) {
        const auto is_qualifier = [](std::string_view word) {
            return word == "kernel" || word == "__global__";
        };
        if (!test.empty() && line.directive.empty() && llvm::any_of(words_in(line.text), is_qualifier))
            switches.insert(switch_for(test));
    });
    return switches.empty() ? "" : "; it would with " + listed(switches, " or ");
}

}  // namespace perfcast::frontend
