#include "launch/compiler_flags.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "perfcast/flags.hpp"
#include "support/confinement.hpp"
#include "support/text.hpp"

namespace perfcast {
namespace {

enum class Form : std::uint8_t {
    alone,
    valued,  ///< "-arch sm_80" or "-arch=sm_80"
    joined,  ///< "-Ipath" too
    prefix,  ///< anything that starts so
};

struct Rule {
    std::string_view names;  ///< between blanks
    Form form;
    FlagEffect effect;
};

// The first rule that fits decides.
constexpr auto rules = std::to_array<Rule>({
    {"--use_fast_math -use_fast_math -ffast-math -Ofast -fgpu-approx-transcendentals "
     "-fcuda-approx-transcendentals -fopenmp-target-fast",
     Form::alone, FlagEffect::fast_math},
    {"-G --device-debug", Form::alone, FlagEffect::device_debug},
    {"-fopenmp -fiopenmp -qopenmp -mp", Form::alone, FlagEffect::host_openmp},
    {"-c --compile -dlink -w -g -MD -MMD -MP -pipe -pthread -lineinfo --generate-line-info "
     "-m64 "
     "-extended-lambda --extended-lambda -expt-extended-lambda --expt-extended-lambda "
     "-expt-relaxed-constexpr "
     "--expt-relaxed-constexpr -forward-unknown-to-host-compiler --forward-unknown-to-host-compiler -fPIC "
     "-fpic "
     "-fPIE -fpie -fgpu-rdc -fno-gpu-rdc -pedantic -v --verbose -res-usage --resource-usage -keep "
     "-save-temps "
     "-shared -static -rdynamic -nogpulib --hip-link "
     "-allow-unsupported-compiler --allow-unsupported-compiler -ptx --ptx -cubin --cubin -fatbin --fatbin "
     "-link --link "
     "-run --run -use-local-env --use-local-env -src-in-ptx --source-in-ptx --keep --save-temps -dw",
     Form::alone, FlagEffect::none},
    {"-dlto --dlink-time-opt", Form::alone, FlagEffect::ignored},
    {"-dc --device-c", Form::alone, FlagEffect::relocatable},
    {"-rdc --relocatable-device-code", Form::valued, FlagEffect::relocatable},
    {"-restrict --restrict", Form::alone, FlagEffect::restrict_pointers},
    {"-extra-device-vectorization --extra-device-vectorization", Form::alone,
     FlagEffect::extra_vectorisation},
    {"-ftz --ftz", Form::valued, FlagEffect::flush_denormals},
    {"-prec-div --prec-div", Form::valued, FlagEffect::precise_division},
    {"-prec-sqrt --prec-sqrt", Form::valued, FlagEffect::precise_roots},
    {"-arch --gpu-architecture", Form::valued, FlagEffect::architecture},
    {"-code --gpu-code", Form::valued, FlagEffect::gpu_code},
    {"-gencode --generate-code", Form::valued, FlagEffect::generated_code},
    {"--offload-arch --cuda-gpu-arch", Form::valued, FlagEffect::offload_architecture},
    {"-Xlinked", Form::valued, FlagEffect::for_linked_file},
    {"-std --std", Form::valued, FlagEffect::standard},
    {"-x --x", Form::valued, FlagEffect::language},
    {"-fmad --fmad -ffp-contract", Form::valued, FlagEffect::fused_multiply_add},
    {"-maxrregcount --maxrregcount", Form::valued, FlagEffect::max_registers},
    {"-dlcm --def-load-cache", Form::valued, FlagEffect::load_cache},
    {"-Xcompiler --compiler-options", Form::valued, FlagEffect::host_flags},
    {"-Xptxas --ptxas-options", Form::valued, FlagEffect::assembler_flags},
    {"-include-pch", Form::valued, FlagEffect::none},
    {"-include --pre-include", Form::valued, FlagEffect::include_file},
    {"--default-stream -default-stream -fgpu-default-stream", Form::valued, FlagEffect::default_stream},
    {"-o --output-file", Form::valued, FlagEffect::output},
    {"-MF -MT -MQ -ccbin --compiler-bindir -cudart --cudart -Xlinker -Xcudafe "
     "-Xfatbin -diag-suppress --diag-suppress --Werror -t --threads "
     "--cuda-path --rocm-path --hip-path -target --target -fopenmp-targets -Xopenmp-target -fopenmp-version",
     Form::valued, FlagEffect::none},
    {"--amdgpu-target -mllvm -Xclang -Xnvlink -cl-nv-arch -cl-nv-maxrregcount -cl-nv-opt-level", Form::valued,
     FlagEffect::ignored},
    {"-D --define-macro", Form::joined, FlagEffect::define},
    {"-U --undefine-macro", Form::joined, FlagEffect::undefine},
    {"-I --include-path -isystem --system-include -iquote", Form::joined, FlagEffect::include_folder},
    {"-L --library-path", Form::joined, FlagEffect::library_folder},
    {"-l", Form::joined, FlagEffect::library},
    {"-O -W -g -march= -mtune= -fopenmp= -fvisibility -fdiagnostics -fcolor -fstack-protector "
     "-fmodule -fprebuilt-module-path= -fdeps- -fpch-",
     Form::prefix, FlagEffect::none},
    {"-f -m", Form::prefix, FlagEffect::ignored},
});

struct Match {
    const Rule* rule = nullptr;
    std::optional<std::string_view> value;

    [[nodiscard]] bool takes_next() const {
        return rule != nullptr && (rule->form == Form::valued || rule->form == Form::joined) && !value;
    }
};

/// `next` is the word after it.
Match find_rule(std::string_view word, std::string_view next) {
    // nvcc's -Werror has a kind, and other compilers' has none.
    constexpr auto kinds = std::to_array<std::string_view>(
        {"all-warnings", "cross-execution-space-call", "reorder", "default-stream-launch",
         "missing-launch-bounds", "ext-lambda-captures-this", "deprecated-declarations"});
    if (word == "-Werror" && std::ranges::find(kinds, next.substr(0, next.find(','))) != kinds.end())
        word = "--Werror";
    for (const Rule& rule : rules) {
        for (const std::string_view name : split(rule.names, " ")) {
            if (!word.starts_with(name)) continue;
            const std::string_view rest = word.substr(name.size());
            if (rest.empty() || rule.form == Form::prefix) return {.rule = &rule};
            if (rule.form != Form::alone && rest.front() == '=')
                return {.rule = &rule, .value = rest.substr(1)};
            if (rule.form == Form::joined) return {.rule = &rule, .value = trim(rest)};
        }
    }
    return {};
}

bool names_path(FlagEffect effect) {
    return effect == FlagEffect::include_folder || effect == FlagEffect::include_file ||
           effect == FlagEffect::library_folder;
}

std::vector<std::string> inner_words(std::string list) {
    std::ranges::replace(list, ',', ' ');
    return split_command(list);
}

}  // namespace

std::size_t compiler_flag_length(std::string_view word, std::string_view next) {
    const Match match = find_rule(word, next);
    return match.rule == nullptr ? 0 : 1 + (match.takes_next() ? 1 : 0);
}

std::vector<Flag> read_flags(const std::vector<std::string>& words) {
    std::vector<Flag> flags;
    for (std::size_t i = 0; i < words.size(); ++i) {
        const Match match = find_rule(words[i], i + 1 < words.size() ? std::string_view(words[i + 1]) : "");
        Flag flag{.effect = match.rule != nullptr ? match.rule->effect : FlagEffect::ignored,
                  .value = std::string(match.value.value_or("")),
                  .text = words[i]};
        if (match.takes_next()) {
            if (++i == words.size())
                refuse(ErrorCode::compile_error, "the option {} lacks its value", flag.text);
            flag.value = words[i];
            flag.text += " " + words[i];
        }
        if (flag.effect != FlagEffect::host_flags && flag.effect != FlagEffect::assembler_flags) {
            flags.push_back(std::move(flag));
            continue;
        }
        for (Flag& inner : read_flags(inner_words(flag.value))) {
            // The host's arithmetic and architecture are not the kernels'.
            const bool is_hosts =
                flag.effect == FlagEffect::host_flags &&
                (inner.effect == FlagEffect::ignored || inner.effect == FlagEffect::fast_math ||
                 inner.effect == FlagEffect::fused_multiply_add || inner.effect == FlagEffect::architecture);
            // ptxas optimises fully unless it is told not to.
            if (flag.effect == FlagEffect::assembler_flags && inner.text.starts_with("-O") &&
                inner.text != "-O3")
                inner.effect = FlagEffect::ignored;
            if (!is_hosts) flags.push_back(std::move(inner));
        }
    }
    return flags;
}

std::vector<std::string> separate_options(const std::vector<std::string>& options) {
    std::vector<std::string> words;
    for (const std::string& option : options) {
        const std::string_view text = trim(option);
        const std::size_t blank = text.find(' ');
        const bool has_value =
            blank != std::string_view::npos && find_rule(text.substr(0, blank), "").takes_next();
        if (has_value || text.find(" -") != std::string_view::npos) {
            std::ranges::move(split_command(text), std::back_inserter(words));
        } else if (!text.empty()) {
            words.emplace_back(text);
        }
    }
    return words;
}

std::vector<std::string> with_paths_from(const std::filesystem::path& root,
                                         const std::vector<std::string>& options) {
    if (root.empty()) return options;
    const std::vector<std::string> words = separate_options(options);
    std::vector<std::string> moved;
    for (std::size_t i = 0; i < words.size(); ++i) {
        const Match match = find_rule(words[i], "");
        const bool takes_next = match.takes_next() && i + 1 < words.size();
        const std::filesystem::path path = root / (takes_next ? words[i + 1] : match.value.value_or(""));
        std::error_code absent;
        if (match.rule == nullptr || !names_path(match.rule->effect) || !(takes_next || match.value) ||
            !may_read(path) || !std::filesystem::exists(path, absent)) {
            moved.push_back(words[i]);
            continue;
        }
        const bool is_short = words[i].starts_with("-I") || words[i].starts_with("-L");
        const std::string name = words[i].substr(0, words[i].size() - match.value.value_or("").size());
        moved.push_back((is_short ? name.substr(0, 2) : takes_next ? name + '=' : name) + path.string());
        i += takes_next ? 1 : 0;
    }
    return moved == words ? options : moved;
}

std::vector<std::string> macros_in(const std::vector<std::string>& options) {
    const std::vector<std::string> words = separate_options(options);
    std::vector<std::string> macros;
    for (std::size_t i = 0; i < words.size(); ++i) {
        if (words[i] == "-D" && i + 1 < words.size()) {
            macros.push_back(words[++i]);
        } else if (words[i].size() > 2 && words[i].starts_with("-D")) {
            macros.push_back(words[i].substr(2));
        }
    }
    return macros;
}

std::vector<std::string> split_command(std::string_view command) {
    std::vector<std::string> words;
    bool is_in_word = false;
    char quote = '\0';
    for (std::size_t at = 0; at < command.size(); ++at) {
        const char letter = command[at];
        if (quote == '\0' && std::isspace(static_cast<unsigned char>(letter)) != 0) {
            is_in_word = false;
            continue;
        }
        if (!is_in_word) words.emplace_back();
        is_in_word = true;
        const bool escapes = letter == '\\' && at + 1 < command.size() && quote != '\'' &&
                             (quote == '\0' || command[at + 1] == '"' || command[at + 1] == '\\');
        if (escapes) {
            words.back() += command[++at];
        } else if (quote == '\0' ? letter == '"' || letter == '\'' : letter == quote) {
            quote = quote == '\0' ? letter : '\0';
        } else {
            words.back() += letter;
        }
    }
    return words;
}

}  // namespace perfcast
