#include "core/project/reading.h"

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

} // namespace

Reading::Reading(const Source& source, WorkerPool& pool, std::stop_token stop)
    : m_source(source),
      m_pool(pool),
      m_stop(std::move(stop)),
      m_files(source.stored() ? nullptr : source.dump().store->open(source.dump().files)),
      m_summarizing(source.dump().layers.size())
{}

std::unique_ptr<LayerValues> Reading::open(const View& view)
{
    const Layer& layer = m_source.dump().layers[view.layer];
    if (layer.failure)
        throw Error(layer.failure->cause, layer.failure->message);
    if (m_source.stored())
        return std::make_unique<AbsentValues>(m_source.dump(), layer.info);
    return std::make_unique<LayerReader>(m_source.dump(), layer, *m_files, Axes{std::nullopt, view.channelAxis});
}

Scan Reading::scanOf(const LayerValues& blocks, const Selection& selection) const
{
    return {blocks, selection, m_pool, m_stop};
}

Summarized Reading::summarize(const LayerValues& blocks, const View& view, std::atomic<uint64_t>* valuesRead)
{
    const std::lock_guard lock(m_summarizing[view.layer]);
    const std::optional<Summarized> known = m_source.recall(view);
    if (valuesRead && (known || m_source.stored()))
        *valuesRead += blocks.info().storedValues;
    if (known)
        return *known;
    Summarized made;
    if (m_source.stored()) {
        made = readStored(view);
    } else {
        Scan scan = scanOf(blocks, view.selection);
        scan.valuesRead = valuesRead;
        made.summary = std::make_shared<Summary>(calibscope::summarize(scan));
        made.trailingFill = blocks.sawTrailingFill();
    }
    m_source.remember(view, made);
    return made;
}

Summarized Reading::readStored(const View& view) const
{
    const Dump& dump = m_source.dump();
    const LayerInfo& info = dump.layers[view.layer].info;
    const auto summary = std::make_shared<Summary>(m_source.stored()->read(view.layer));
    if (view.selection.channel)
        needDump(dump, info, "one channel's histogram");
    if (view.channelAxis && view.channelAxis != info.axes[AxisRole::Channel])
        needDump(dump, info, "another channel axis");
    if (view.selection.ignoreMasks && summary->masked > 0)
        needDump(dump, info, "leaving out masks");
    if (holdsAnyOf(summary->extents[AxisRole::Sample], view.selection.excludedSamples))
        needDump(dump, info, "excluding a sample");
    return {summary, m_source.stored()->catalog().layers[view.layer].trailingFill};
}

} // namespace calibscope
