#include "core/summary/importance.h"

#include "core/summary/summary.h"

#include <algorithm>
#include <cmath>

namespace calibscope {

void ImportanceBin::add(const ImportanceBin& other)
{
    weight = saturatingSum(weight, other.weight);
    moment = saturatingSum(moment, other.moment);
}

double ImportanceBin::total() const
{
    const int power = key == zerosKey ? 0 : static_cast<int>(key % bins::perSign / bins::perOctave) - 127;
    return std::ldexp(static_cast<double>(weight), leastExponent - (termBits - 1) - 2 * power);
}

double ImportanceBin::centre() const
{
    constexpr double places = 1 << placeBits;
    return std::min(static_cast<double>(moment) / static_cast<double>(weight), places - 1) / places;
}

void addBins(std::vector<ImportanceBin>& into, const std::vector<ImportanceBin>& more)
{
    std::vector<ImportanceBin> all;
    all.reserve(std::max(into.size(), more.size()));
    auto next = more.begin();
    for (const ImportanceBin& bin : into) {
        for (; next != more.end() && next->key < bin.key; ++next)
            all.push_back(*next);
        all.push_back(bin);
        if (next != more.end() && next->key == bin.key)
            all.back().add(*next++);
    }
    all.insert(all.end(), next, more.end());
    into = std::move(all);
}

} // namespace calibscope
