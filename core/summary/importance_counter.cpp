#include "core/summary/importance_counter.h"

#include "core/summary/importance_kernels.h"

#include <cstdlib>
#include <utility>

namespace calibscope {

using kernels::Limb;

/// From calloc, so that the pages which no value reaches, nearly all of 32 MB, are never touched.
struct ImportanceCounter::Table {
    std::unique_ptr<Limb, decltype(&std::free)> limbs{
        static_cast<Limb*>(std::calloc(kernels::limbsPerBin * 2 * bins::perSign, sizeof(Limb))), std::free};
};

thread_local std::unique_ptr<ImportanceCounter::Table> ImportanceCounter::spare;

ImportanceCounter::ImportanceCounter() : m_table(spare ? std::move(spare) : std::make_unique<Table>())
{
    if (!m_table->limbs)
        throw std::bad_alloc();
}

ImportanceCounter::~ImportanceCounter()
{
    if (m_pending == 0)
        spare = std::move(m_table);
}

void ImportanceCounter::add(std::span<const float> values, std::span<const float> importance,
                            ImportanceCounts& counts)
{
    m_pending += values.size();
    kernels::sumImportance(values, importance, m_table->limbs.get(), counts);
}

void ImportanceCounter::drain(Summary& summary)
{
    std::vector<ImportanceBin> drained;
    drained.reserve(summary.positive.keys.size() + 1 + summary.negative.keys.size());
    const auto take = [&](uint32_t key) {
        ImportanceBin bin{key};
        for (size_t place = 0; place < kernels::limbsPerBin; ++place) {
            Limb& limb = m_table->limbs.get()[place * 2 * bins::perSign + key];
            if (limb.weight == 0)
                continue;
            const Limb sums = std::exchange(limb, {});
            bin.add({key, Wide{sums.weight} << place * kernels::limbStep,
                     Wide{sums.moment} << place * kernels::limbStep});
        }
        if (bin.weight > 0)
            drained.push_back(bin);
    };
    for (const uint32_t key : summary.positive.keys)
        take(key);
    take(ImportanceBin::zerosKey);
    for (const uint32_t key : summary.negative.keys)
        take(key + bins::perSign);

    if (summary.importanceBins.empty())
        summary.importanceBins = std::move(drained);
    else
        addBins(summary.importanceBins, drained);
    m_pending = 0;
}

} // namespace calibscope
