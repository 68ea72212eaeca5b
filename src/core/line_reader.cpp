#include "core/line_reader.hpp"

#include <iterator>

#include "core/files.hpp"
#include "core/text.hpp"

namespace perfcast {

std::optional<std::string> LineReader::next() {
    for (std::string line; std::getline(*input_, line);) {
        if (number_ == 0 && line.starts_with("\x1F\x8B"))
            refuse(ErrorCode::file_error,
                   "the batch is compressed; pipe it in: zcat FILE | perfpredict --batch -");
        if (number_ == 0 && input_ != &decoded_ &&
            (is_wide_text(line) || line.substr(0, line.size() - 1).find('\r') != std::string::npos)) {
            // Its line ends can only be found once it is decoded.
            if (!input_->eof()) line += '\n';
            line.append(std::istreambuf_iterator<char>(*input_), {});
            decoded_.str(decode_text(line));
            input_ = &decoded_;
            continue;
        }
        ++number_;
        if (line = trim(decode_text(line)); !line.empty()) return line;
    }
    return std::nullopt;
}

}  // namespace perfcast
