// How a warp's addresses fall on sectors, cache lines and banks.
#pragma once

#include "emulate/observe/observer.hpp"

namespace perfcast::emulate {

class CoalescingObserver : public Observer {
public:
    explicit CoalescingObserver(const Program& program)
        : target_(program.target), last_(program.sites.size()) {}

    void on_access(const Access& access) override;

    using RequestCost = std::array<double, counter::without_reuse>;

    /// Warps mostly repeat a site's last request, moved by some bytes.
    struct Pattern {
        Word lanes = 0;
        std::array<Word, 64> offsets{};  ///< from the first active lane's address
        std::array<std::optional<RequestCost>, 8> by_alignment;
        std::array<Word, 8> alignments{};
    };

private:
    Target target_;
    std::vector<std::unique_ptr<Pattern>> last_;  ///< by site
};

}  // namespace perfcast::emulate
