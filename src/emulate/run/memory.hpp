// The contents of a launch's objects. Buffers are virtual: a read gives the user's data or a seeded function
// of the address, and stores lie on top of that.
#pragma once

#include <unordered_map>

#include "core/buffer_contents.hpp"
#include "emulate/run/lanes.hpp"
#include "perfcast/invocation.hpp"

namespace perfcast::emulate {

class Memory {
public:
    Memory(const Program& program, const Invocation& invocation);

    /// `lane` matters for private objects alone.
    Word load(Index object, Word address, unsigned bytes, unsigned lane);
    void store(Index object, Word address, unsigned bytes, unsigned lane, Word value);

    /// The image that `address` lies in, and a single texel for anything else.
    [[nodiscard]] const ImageShape& image_at(Word address) const;

    /// Forgets every store to a buffer.
    void reset();

private:
    static constexpr unsigned page_bytes = 64;
    using Page = std::array<std::byte, page_bytes>;

    struct Contents {
        const Object* object = nullptr;
        const Argument* argument = nullptr;
        BufferContents original;
        std::unordered_map<Word, Page> stored;
        LazyArray<std::byte> flat;  ///< local and private objects are small enough to keep whole
    };

    std::byte* flat_place(Contents& contents, Word offset, unsigned bytes, unsigned lane) const;

    std::vector<Contents> contents_;
    std::uint64_t group_size_;
};

}  // namespace perfcast::emulate
