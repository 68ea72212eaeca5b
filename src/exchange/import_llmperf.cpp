// Reads LLMPerf's data sets. No kernel is compiled, so that nothing in them can crash the import.
#include <set>

#include "core/hash.hpp"
#include "core/numbers.hpp"
#include "core/plain_code.hpp"
#include "core/text.hpp"
#include "dataset/stored_kernel.hpp"
#include "dataset/writer.hpp"
#include "exchange/argument_lines.hpp"
#include "exchange/tables.hpp"
#include "perfcast/corpus.hpp"
#include "perfcast/device.hpp"
#include "perfcast/exchange.hpp"
#include "perfcast/json.hpp"

namespace perfcast {
namespace {

namespace fs = std::filesystem;

struct ImportedRow {
    std::string code;
    std::vector<Parameter> parameters;
    Json fields;
    Word kernel = 0;  ///< the same for rows of one kernel
};

const Json& field_of(const Json& row, const char* name) {
    if (row.is_object() && row.contains(name) && !row[name].is_null()) return row[name];
    refuse(ErrorCode::bad_record,
           "the row lacks '{}'; LLMPerf's have code, gsize, lsize, input_sizes and execution_time", name);
}

std::string text_of(const Json& value, const char* name) {
    if (value.is_string()) return value;
    if (!value.is_array()) refuse(ErrorCode::bad_record, "'{}' must be text", name);
    std::string text;
    for (const Json& line : value) text += text_of(line, name) + '\n';
    return text;
}

ImportedRow read_row(const Json& row, const std::string& place) try {
    const Launch sizes =
        parse_launch({{"global", field_of(row, "gsize")}, {"local", field_of(row, "lsize")}});
    const Json& time = field_of(row, "execution_time");
    const auto nanoseconds = to_number(time);
    if (!nanoseconds || !(*nanoseconds > 0 && std::isfinite(*nanoseconds)))
        refuse(ErrorCode::bad_record, "'execution_time' is {}; it must be a positive number of nanoseconds",
               excerpt(to_line(time)));
    exchange::DescribedArguments described =
        exchange::parse_argument_lines(text_of(field_of(row, "input_sizes"), "input_sizes"));

    ImportedRow imported{.code = text_of(field_of(row, "code"), "code"),
                         .parameters = std::move(described.parameters),
                         .fields = {{"global", sizes.global},
                                    {"local", sizes.local},
                                    {"args", described.args},
                                    {"strategy", "imported"},
                                    {"timer", "events"},
                                    {"time_us", static_cast<double>(*nanoseconds) / 1e3}}};
    imported.kernel = hash_text(imported.code);
    for (const Parameter& parameter : imported.parameters)
        imported.kernel = hash_text(parameter.name, imported.kernel);
    return imported;
} catch (const Error& error) {
    refuse(error.code(), "{}: {}", place, error.what());
}

/// A row does not name its kernel. This is the one whose parameters have its names, unless several have.
std::string kernel_name(const std::string& code, const std::vector<Parameter>& parameters) {
    const std::string plain = plain_code(code);
    std::vector<KernelText> kernels = find_kernel_texts(plain);
    std::erase_if(kernels, [&](const KernelText& kernel) {
        const auto words = split(kernel.parameters, " \t\n*,()[");
        return std::ranges::any_of(parameters, [&](const Parameter& parameter) {
            return std::ranges::find(words, parameter.name) == words.end();
        });
    });
    return kernels.size() == 1 ? kernels.front().name : "";
}

std::set<fs::path> files_of(const fs::path& input) {
    if (!fs::is_directory(input)) return {input};
    std::set<fs::path> files;
    for (const auto& file : fs::recursive_directory_iterator(input)) {
        const std::string name = to_lower(file.path().filename().string());
        if (name.ends_with(".jsonl") || name.ends_with(".jsonl.gz") || name.ends_with(".parquet"))
            files.insert(file.path());
    }
    if (files.empty())
        refuse(ErrorCode::file_error, "there are no .jsonl or .parquet files under '{}'", input.string());
    return files;
}

std::map<Word, StoredKernel> read_kernels(const std::set<fs::path>& files) {
    std::map<Word, StoredKernel> kernels;
    for (const fs::path& file : files) {
        exchange::read_table(file, [&](const Json& json, const std::string& place) {
            ImportedRow row = read_row(json, place);
            if (kernels.contains(row.kernel)) return;
            StoredKernel kernel{.source = file.filename().string(),
                                .dimensions = static_cast<unsigned>(row.fields["global"].size()),
                                .signature = {.name = kernel_name(row.code, row.parameters),
                                              .parameters = std::move(row.parameters)},
                                .code = std::move(row.code)};
            // Not a measured kernel's id, whose entry has the layouts that this one lacks.
            kernel.id = to_hex(row.kernel);
            kernels.emplace(row.kernel, std::move(kernel));
        });
    }
    std::vector<std::string> texts;
    texts.reserve(kernels.size());
    for (const auto& [key, kernel] : kernels) texts.push_back(kernel.code);
    const std::vector<std::string> families = find_families(texts);
    auto family = families.begin();
    for (auto& [key, kernel] : kernels) kernel.family = *family++;
    return kernels;
}

}  // namespace

void import_llmperf(const fs::path& input, const fs::path& folder, std::string_view device) {
    Json described{{"name", "an unnamed device"}};
    if (!device.empty()) {
        const Device profile = find_device(device);
        described = {{"name", profile.name},
                     {"profile", builtin_device(profile.id) ? profile.id : fs::absolute(device).string()}};
    }
    const std::set<fs::path> files = files_of(input);
    const std::map<Word, StoredKernel> kernels = read_kernels(files);
    if (kernels.empty()) refuse(ErrorCode::file_error, "'{}' holds no rows", input.string());

    dataset::Writer dataset(folder);
    dataset.set_device(described);
    for (const auto& [key, kernel] : kernels) dataset.add_kernel(dataset::to_json(kernel));
    for (const fs::path& file : files) {
        dataset.log_step("import", {{"from", "llmperf"}, {"file", file.filename().string()}});
        const dataset::IdSet present(dataset.file(Dataset::Part::rows));
        std::uint64_t number = 0;
        exchange::read_table(file, [&](const Json& json, const std::string& place) {
            const ImportedRow row = read_row(json, place);
            // A row's place tells repeated measurements apart, and is the same when the file is imported
            // again.
            const Word id = hash_text(to_line(row.fields), row.kernel + ++number);
            Json line{{"id", to_hex(id)}, {"kernel_id", to_hex(row.kernel)}};
            line.update(row.fields);
            if (!present.contains(id)) dataset.append(Dataset::Part::rows, line);
        });
    }
    dataset.sync();
}

}  // namespace perfcast
