// The reads and the writes of each object, and how their bytes grow over a run of groups in launch order.
#pragma once

#include "timing/memory/traffic.hpp"

namespace perfcast::timing {

/// The reads or the writes of one object.
struct Flow {
    const ObjectProfile* object = nullptr;
    bool is_write = false;
    bool is_scattered = false;
    double extent = 0;
    std::optional<double> distinct;  ///< bytes in the whole launch, where they were counted
    double correction = 1;           ///< what `footprint`'s formula is off by for the whole launch
    double first_touches = 0;        ///< bytes, summed over groups as if they shared nothing
    double lone_sectors = 0;  ///< the part of `first_touches` whose request wants no other sector of the line
    double lines = 0;         ///< that the requests of `first_touches` reach
    double useful_bytes = 0;
    double partial_sectors = 0;
    double l2_bytes = 0;
    double atomic_bytes = 0;  ///< of reads: what atomics ask L2 for
};

class Flows {
public:
    explicit Flows(const Scenario& scenario);

    /// Reads, then writes, of each object.
    std::vector<Flow> all;

    static std::size_t index_of(const AccessProfile& access) {
        return (2 * access.object) + (access.kind == AccessKind::load ? 0 : 1);
    }

    /// The distinct bytes of a run of `count` groups.
    [[nodiscard]] double footprint(const Flow& flow, double count) const;
    /// From the first to the last byte of such a run.
    [[nodiscard]] double span_of(const Flow& flow, double count) const;
    [[nodiscard]] double working_set(double count) const;

    /// The sectors of an access that miss a cache which `groups` share.
    [[nodiscard]] double miss_ratio(const AccessProfile& access, double cache_bytes, double groups,
                                    double burst_bytes) const;
    /// The share of a working set that a cache still holds when its turn comes again.
    [[nodiscard]] double retained(double working_set, double cache_bytes) const;

private:
    const Scenario* scenario_;
    double groups_;
};

// The levels behind L1, which add to `traffic`.
void route_to_dram(const Scenario& scenario, const Flows& flows, Cache cache, Traffic& traffic);
void add_hot_spots(const Scenario& scenario, const Flows& flows, Traffic& traffic);

/// On the data path of an SM's shared memory, over the launch.
double shared_atomic_cycles(const AccessProfile& access, const Scenario& scenario);

/// Of the whole device, for each byte.
double dram_us_per_byte(const Hardware& gpu);

}  // namespace perfcast::timing
