// Which numbers the samples of several summary files get when they are merged.
#pragma once

#include "core/archive/catalog.h"

namespace calibscope::archive {

/// From the sample numbers of one summary file to those of the merge.
class SampleMap {
public:
    /// The samples from `from` on are numbered from `to` on, up to the next call's, whose `from` is greater.
    void add(uint64_t from, uint64_t to) { m_steps.push_back({from, to}); }

    uint64_t operator()(uint64_t sample) const;
    /// One past the greatest number that the first `count` samples get.
    uint64_t endOf(uint64_t count) const;

private:
    struct Step {
        uint64_t from;
        uint64_t to;
    };

    std::vector<Step> m_steps;
};

struct SampleNumbering {
    std::vector<SampleMap> maps; ///< For each catalog.
    /// The catalogs share some dumps and not others, so each dump's samples were placed on their own.
    bool byDump = false;
    /// They do, but do not say where each dump's samples lie.
    bool uncertain = false;
};

/// Through the catalogs in turn, where those of the same dumps share their numbers. If some share only a part of
/// their dumps, through the dumps in natural order of their paths, as if those were opened themselves.
SampleNumbering numberSamples(std::span<const Catalog> catalogs);

} // namespace calibscope::archive
