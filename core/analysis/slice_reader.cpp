#include "core/analysis/slice_reader.h"

#include "core/analysis/joined_values.h"
#include "core/summary/masks.h"
#include "core/summary/smoothed_values.h"
#include "core/summary/summary_sum.h"
#include "core/tensors/layer_reader.h"

#include <algorithm>

namespace calibscope {
namespace {

[[noreturn]] void needDump(const Dump& dump, const LayerInfo& info, std::string_view purpose)
{
    const std::string reason = needsDumpText(purpose) + '.';
    throw Error(Cause::NeedsDump, layerFailure({Cause::NeedsDump, reason}, dump.title(), info.name).message);
}

class AbsentValues : public LayerValues {
public:
    AbsentValues(const Dump& dump, const LayerInfo& info) : m_dump(dump), m_info(info) {}

    const LayerInfo& info() const override { return m_info; }
    uint64_t pieceCount() const override { return 1; }
    bool holdsValues() const override { return false; }
    void read(uint64_t, const SlabSink&) const override { needDump(m_dump, m_info, "measuring on the values"); }

private:
    const Dump& m_dump;
    const LayerInfo& m_info;
};

bool holdsAnyOf(const AxisExtents& samples, const std::set<uint64_t>& wanted)
{
    return std::ranges::any_of(wanted, [&](uint64_t sample) {
        return sample < samples.length && samples.hasValues(sample >> samples.runShift);
    });
}

/// A look at one channel changes neither the profile nor the factors.
LayerSlice inAllChannels(LayerSlice slice)
{
    slice.selection.channel.reset();
    slice.axes[AxisRole::Channel].reset();
    return slice;
}

} // namespace

OpenSlice OpenSlice::withDistribution() &&
{
    if (!distribution)
        distribution = std::make_shared<Distribution>(*summary);
    return std::move(*this);
}

SliceReader::SliceReader(const Activations& activations, const Job& job) : m_activations(activations), m_job(job)
{
    if (const Dump& dump = activations.dump(); dump.store)
        m_files = dump.store->open(dump.files);
}

std::shared_ptr<const LayerValues> SliceReader::valuesOf(const LayerSlice& slice) const
{
    const Dump& dump = m_activations.dump();
    const Layer& layer = dump.layers[slice.id];
    if (layer.failure)
        throw Error(layer.failure->cause, layer.failure->message);
    if (m_activations.stored())
        return std::make_shared<AbsentValues>(dump, layer.info);
    return std::make_shared<LayerReader>(dump, layer, *m_files, slice.axes);
}

OpenSlice SliceReader::open(const LayerSlice& slice, bool counts) const
{
    const auto values = valuesOf(slice);
    const FoundFactors found = factorsOf(slice);
    LayerSlice resolved = slice.unsmoothed();
    OpenSlice open;
    if (found.factors) {
        if (m_activations.stored())
            needDump(m_activations.dump(), values->info(), "smoothing");
        const auto smoothed = std::make_shared<SmoothedValues>(values, settledSelection(slice), found.factors);
        resolved.smoothing = found.factors;
        open = summarized(resolved, smoothed, {}, counts);
    } else {
        open = summarized(resolved, values, slice.selection, counts);
    }
    open.factors = found.factors;
    open.smoothingFailure = found.failure;
    return open;
}

/// Which values are masks is decided on those that are stored.
Selection SliceReader::settledSelection(const LayerSlice& slice) const
{
    if (!slice.selection.ignoreMasks)
        return slice.selection;
    return summarized(slice.unsmoothed(), valuesOf(slice), slice.selection, false).selection;
}

std::shared_ptr<const ChannelProfile> SliceReader::profileOf(const LayerSlice& slice) const
{
    const LayerSlice whole = inAllChannels(slice.unsmoothed());
    return m_activations.cache().profiles.get(whole, m_job.stop, [&] {
        return profileChannels({*valuesOf(whole), settledSelection(whole), m_job.pool, m_job.stop});
    });
}

FoundFactors SliceReader::factorsOf(const LayerSlice& slice) const
{
    if (const auto* given = std::get_if<Factors>(&slice.smoothing))
        return {*given};
    const auto* goal = std::get_if<SmoothingGoal>(&slice.smoothing);
    if (!goal)
        return {};
    LayerSlice whole = inAllChannels(slice);
    whole.id = m_activations.graph().originalOf(slice.id);
    return *m_activations.cache().factors.get(whole, m_job.stop, [&]() -> FoundFactors {
        WeightProfile weights;
        try {
            weights = readWeights(m_activations.dump(), whole.id, *m_files);
        } catch (const Error& error) {
            return {.failure = error.what()};
        }
        const auto profile = profileOf(whole);
        return {smoothingFactors({*valuesOf(whole), settledSelection(whole), m_job.pool, m_job.stop}, *profile,
                                 weights, *goal)};
    });
}

OpenSlice SliceReader::summarized(const LayerSlice& slice, const std::shared_ptr<const LayerValues>& values,
                                  const Selection& selection, bool counts) const
{
    bool wasRead = false;
    const auto kept = m_activations.cache().summaries.get(slice, m_job.stop, [&]() -> Summarized {
        if (m_activations.stored())
            return readStored(slice);
        wasRead = true;
        const Scan scan{*values, selection, m_job.pool, m_job.stop,
                        counts && m_job.progress ? &m_job.progress->done : nullptr};
        Summarized made;
        made.summary = summarizeWithMasks(scan, made.selection);
        made.trailingFill = values->sawTrailingFill();
        return made;
    });
    if (counts && !wasRead)
        m_job.count(values->info().storedValues);
    return {values, {kept, &kept->summary}, nullptr, kept->selection, kept->trailingFill};
}

OpenSlice SliceReader::open(const GroupSlice& group) const
{
    const auto pooled = m_activations.cache().pools.get(group, m_job.stop, [&] { return pool(group); });
    std::vector<JoinedValues::Member> members;
    for (size_t place = 0; place < group.members.size(); ++place)
        members.push_back({valuesOf({group.members[place]}), pooled->selections[place]});
    return {std::make_shared<JoinedValues>(std::move(members)), {pooled, &pooled->summary}};
}

Pooled SliceReader::pool(const GroupSlice& group) const
{
    for (const LayerId member : group.members)
        m_job.expect(m_activations.dump().infoOf(member).storedValues);
    std::vector<Selection> selections(group.members.size());
    SummarySum summaries;
    std::mutex adding;
    m_job.pool.forEach(group.members.size(), m_job.stop, [&](size_t place) {
        const OpenSlice member = open(LayerSlice{group.members[place], group.selection}, true);
        selections[place] = member.selection;
        const std::lock_guard lock(adding);
        summaries.add(*member.summary);
    });
    return {summaries.total(), std::move(selections)};
}

Summarized SliceReader::readStored(const LayerSlice& slice) const
{
    const Dump& dump = m_activations.dump();
    const archive::SummarySet& stored = *m_activations.stored();
    const LayerInfo& info = dump.infoOf(slice.id);
    Summary summary = stored.read(indexOf(slice.id));
    if (slice.selection.channel)
        needDump(dump, info, "one channel's histogram");
    if (const auto axis = slice.axes[AxisRole::Channel]; axis && axis != info.axes[AxisRole::Channel])
        needDump(dump, info, "another channel axis");
    if (slice.selection.ignoreMasks && summary.masked > 0)
        needDump(dump, info, "leaving out masks");
    if (holdsAnyOf(summary.extents[AxisRole::Sample], slice.selection.excludedSamples))
        needDump(dump, info, "excluding a sample");
    return {std::move(summary), slice.selection, stored.catalog().layers[indexOf(slice.id)].trailingFill};
}

} // namespace calibscope
