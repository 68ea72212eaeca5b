#include "frontend/source_file_system.hpp"

#include <llvm/Support/MemoryBuffer.h>

#include "core/embedded.hpp"
#include "core/files.hpp"
#include "core/text.hpp"
#include "frontend/clang_arguments.hpp"

namespace perfcast::frontend {
namespace {

namespace vfs = llvm::vfs;

class DecodedFile : public vfs::File {
public:
    DecodedFile(const vfs::Status& status, std::string text)
        : status_(vfs::Status::copyWithNewSize(status, text.size())), text_(std::move(text)) {}

    llvm::ErrorOr<vfs::Status> status() override { return status_; }
    std::error_code close() override { return {}; }

    llvm::ErrorOr<std::unique_ptr<llvm::MemoryBuffer>> getBuffer(const llvm::Twine& name, int64_t /*size*/,
                                                                 bool /*terminated*/,
                                                                 bool /*is_volatile*/) override {
        return llvm::MemoryBuffer::getMemBufferCopy(text_, name);
    }

private:
    vfs::Status status_;
    std::string text_;
};

class DecodingFileSystem : public vfs::ProxyFileSystem {
public:
    explicit DecodingFileSystem(std::vector<SourceFile>& headers)
        : ProxyFileSystem(vfs::getRealFileSystem()), headers_(&headers) {}

    llvm::ErrorOr<std::unique_ptr<vfs::File>> openFileForRead(const llvm::Twine& path) override {
        const auto about = status(path);
        if (!about) return about.getError();
        if (about->isDirectory()) return std::make_error_code(std::errc::is_a_directory);
        // Reading a device or a pipe might never end.
        if (!about->isRegularFile()) return std::make_error_code(std::errc::not_supported);
        if (about->getSize() > max_text_bytes) return std::make_error_code(std::errc::file_too_large);
        const auto bytes = getUnderlyingFS().getBufferForFile(path);
        if (!bytes) return bytes.getError();

        std::string name = path.str();
        if (name.starts_with("./")) name.erase(0, 2);
        headers_->push_back({.name = name, .text = decode_text((*bytes)->getBuffer())});
        return std::make_unique<DecodedFile>(*about, headers_->back().text);
    }

private:
    std::vector<SourceFile>* headers_;
};

/// Line markers keep each file's own name and numbering.
std::string concatenate(const std::vector<SourceFile>& files) {
    std::string text;
    llvm::raw_string_ostream stream(text);
    for (const SourceFile& file : files) {
        stream << "#line 1 \"";
        stream.write_escaped(file.name) << "\"\n" << file.text << (file.text.ends_with('\n') ? "" : "\n");
    }
    return text;
}

}  // namespace

std::string main_file_path() {
    return fmt::format("{}/main", virtual_folder);
}

llvm::IntrusiveRefCntPtr<vfs::FileSystem> make_file_system(const Source& source,
                                                           std::vector<SourceFile>& headers) {
    auto own = llvm::makeIntrusiveRefCnt<vfs::InMemoryFileSystem>();
    own->addFile(main_file_path(), 0, llvm::MemoryBuffer::getMemBufferCopy(concatenate(source.files)));
    for (const embedded::File& header : embedded::clang_headers()) {
        own->addFile(fmt::format("{}/{}.h", virtual_folder, header.stem), 0,
                     llvm::MemoryBuffer::getMemBuffer(header.text));
    }
    auto all = llvm::makeIntrusiveRefCnt<vfs::OverlayFileSystem>(
        llvm::makeIntrusiveRefCnt<DecodingFileSystem>(headers));
    all->pushOverlay(own);
    return all;
}

}  // namespace perfcast::frontend
