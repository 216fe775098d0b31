#include "core/archive/sample_numbering.h"

#include "core/base/text.h"

#include <algorithm>
#include <map>
#include <utility>

namespace calibscope::archive {
namespace {

uint64_t sampleCountOf(const Catalog& catalog)
{
    uint64_t count = 0;
    for (const StoredLayer& layer : catalog.layers)
        count = std::max(count, layer.info.lengthOf(AxisRole::Sample));
    // The layers at hand may all lack the last dump's samples.
    for (const Origin& origin : catalog.origins)
        count = std::max(count, origin.samples ? origin.samples->end() : 0);
    return count;
}

bool overlapPartly(std::span<const Catalog> catalogs)
{
    std::map<Origin, const Catalog*> holders;
    return std::ranges::any_of(catalogs, [&](const Catalog& catalog) {
        const Catalog* compared = &catalog;
        return std::ranges::any_of(catalog.origins, [&](const Origin& origin) {
            const Catalog* holder = holders.try_emplace(origin, &catalog).first->second;
            if (holder == &catalog || holder == std::exchange(compared, holder))
                return false;
            // Two merges of the same dumps may also have them in different orders.
            return holder->origins != catalog.origins ||
                   !std::ranges::equal(holder->origins, catalog.origins, [](const Origin& a, const Origin& b) {
                       return !a.samples || !b.samples || a.samples->first == b.samples->first;
                   });
        });
    });
}

std::vector<SampleMap> numberInTurn(std::span<const Catalog> catalogs)
{
    std::vector<SampleMap> maps;
    std::map<Origin, uint64_t> firstSampleOf;
    uint64_t samples = 0;
    for (const Catalog& catalog : catalogs) {
        uint64_t first = samples;
        for (const Origin& origin : catalog.origins)
            first = std::min(first, firstSampleOf.try_emplace(origin, first).first->second);
        samples = std::max(samples, first + sampleCountOf(catalog));
        maps.emplace_back().add(0, first);
    }
    return maps;
}

/// Those that have samples, in the catalog's order of them. Nothing unless they follow each other without overlap.
std::optional<std::vector<Origin>> originsBySample(const Catalog& catalog)
{
    std::vector<Origin> origins = catalog.origins;
    if (std::ranges::any_of(origins, [](const Origin& origin) { return !origin.samples; }))
        return std::nullopt;
    std::erase_if(origins, [](const Origin& origin) { return origin.samples->count == 0; });
    std::ranges::sort(origins, {}, [](const Origin& origin) { return origin.samples->first; });
    const auto overlap = [](const Origin& a, const Origin& b) { return a.samples->end() > b.samples->first; };
    return std::ranges::adjacent_find(origins, overlap) == origins.end() ? std::optional(origins) : std::nullopt;
}

std::optional<std::vector<SampleMap>> numberByDump(std::span<const Catalog> catalogs)
{
    std::vector<std::vector<Origin>> ordered;
    std::map<Origin, SampleSpan> spans;
    std::vector<Origin> dumps;
    for (const Catalog& catalog : catalogs) {
        auto origins = originsBySample(catalog);
        if (!origins)
            return std::nullopt;
        for (const Origin& origin : ordered.emplace_back(std::move(*origins))) {
            const auto [span, isNew] = spans.try_emplace(origin, *origin.samples);
            if (span->second.count != origin.samples->count)
                return std::nullopt;
            if (isNew)
                dumps.push_back(origin);
        }
    }
    const bool havePaths = std::ranges::none_of(dumps, &std::string::empty, &Origin::path);
    std::ranges::stable_sort(dumps, naturalLess, havePaths ? &Origin::path : &Origin::name);
    for (uint64_t next = 0; const Origin& dump : dumps) {
        SampleSpan& span = spans.at(dump);
        span.first = std::exchange(next, next + span.count);
    }
    std::vector<SampleMap> maps(catalogs.size());
    for (size_t i = 0; i < maps.size(); ++i) {
        for (const Origin& origin : ordered[i])
            maps[i].add(origin.samples->first, spans.at(origin).first);
    }
    return maps;
}

} // namespace

uint64_t SampleMap::operator()(uint64_t sample) const
{
    const auto after = std::ranges::upper_bound(m_steps, sample, {}, &Step::from);
    return after == m_steps.begin() ? sample : std::prev(after)->to + (sample - std::prev(after)->from);
}

uint64_t SampleMap::endOf(uint64_t count) const
{
    uint64_t end = count > 0 ? (*this)(count - 1) + 1 : 0;
    for (const Step& step : m_steps) {
        if (step.from > 0 && step.from < count)
            end = std::max(end, (*this)(step.from - 1) + 1);
    }
    return end;
}

SampleNumbering numberSamples(std::span<const Catalog> catalogs)
{
    if (!overlapPartly(catalogs))
        return {numberInTurn(catalogs)};
    if (auto maps = numberByDump(catalogs))
        return {std::move(*maps), true};
    return {.maps = numberInTurn(catalogs), .uncertain = true};
}

} // namespace calibscope::archive
