#include "exchange/tables.hpp"

#include <array>

#include <zlib.h>

#include "core/line_reader.hpp"
#include "core/parse_json.hpp"
#include "core/text.hpp"

namespace perfcast::exchange {
namespace {

/// zlib passes a file that is not compressed through as it is.
class Inflater : public std::streambuf {
public:
    explicit Inflater(const std::filesystem::path& path) : file_(gzopen(path.c_str(), "rbe"), gzclose) {
        if (!file_)
            refuse(ErrorCode::file_error, "cannot read '{}': {}", path.string(),
                   std::generic_category().message(errno));
    }

    bool starts_with(std::string_view text) {
        sgetc();
        return std::string_view(gptr(), egptr()).starts_with(text);
    }

    void refuse_if_damaged() const {
        if (!damage_.empty()) refuse(ErrorCode::file_error, "cannot read {}", damage_);
    }

private:
    int_type underflow() override {
        const int size =
            std::max(gzread(file_.get(), piece_.data(), static_cast<unsigned>(piece_.size())), 0);
        int status = Z_OK;
        if (const char* message = gzerror(file_.get(), &status); status != Z_OK) damage_ = message;
        setg(piece_.data(), piece_.data(), piece_.data() + size);
        return size > 0 ? traits_type::to_int_type(piece_[0]) : traits_type::eof();
    }

    std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
    std::array<char, 1U << 16U> piece_{};
    std::string damage_;
};

}  // namespace

std::set<std::filesystem::path> table_files(const std::filesystem::path& input) {
    if (!std::filesystem::is_directory(input)) return {input};
    std::set<std::filesystem::path> files;
    for (const auto& file : std::filesystem::recursive_directory_iterator(input)) {
        const std::string name = to_lower(file.path().filename().string());
        if (name.ends_with(".jsonl") || name.ends_with(".jsonl.gz") || name.ends_with(".parquet"))
            files.insert(file.path());
    }
    return files;
}

void read_table(const std::filesystem::path& path, const RowVisitor& visit) {
    Inflater bytes(path);
    if (bytes.starts_with("PAR1")) {
        read_parquet(path, visit);
        return;
    }
    if (bytes.starts_with("version https://git-lfs"))
        refuse(ErrorCode::file_error, "'{}' is a Git LFS pointer and not the data; run `git lfs pull`",
               path.string());
    std::istream stream(&bytes);
    LineReader lines(stream);
    while (const auto line = lines.next()) {
        if (stream.eof()) bytes.refuse_if_damaged();
        const std::string place = fmt::format("{}:{}", path.string(), lines.number());
        visit(parse_json(*line, place, ErrorCode::bad_record), place);
    }
    bytes.refuse_if_damaged();
}

}  // namespace perfcast::exchange
