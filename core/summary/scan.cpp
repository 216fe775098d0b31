#include "core/summary/scan.h"

#include "core/base/error.h"
#include "core/summary/accumulator.h"

namespace calibscope {
namespace {

class Summarizer : public SlabConsumer {
public:
    Summarizer(const LayerInfo& layer, std::optional<Summary>& total) : m_accumulator(layer), m_total(total) {}

    void add(const Slab& slab) override { m_accumulator.add(slab); }

    void finish() override
    {
        if (m_total)
            m_total->merge(m_accumulator.finish());
        else
            m_total = m_accumulator.finish();
    }

private:
    Accumulator m_accumulator;
    std::optional<Summary>& m_total;
};

} // namespace

void runPass(const Scan& scan, const std::function<std::unique_ptr<SlabConsumer>()>& makeConsumer)
{
    const uint64_t pieces = scan.values.pieceCount();
    std::atomic<uint64_t> next = 0;
    std::mutex finishing;
    const auto work = [&] {
        uint64_t piece = next++;
        if (piece >= pieces)
            return;
        const auto consumer = makeConsumer();
        SelectionFilter filter(scan.values.info(), scan.selection);
        const SlabSink consume = [&](const Slab& slab) { consumer->add(slab); };
        const SlabSink select = [&](const Slab& slab) {
            if (scan.stop.stop_requested())
                throw Cancelled{};
            filter.apply(slab, consume);
            if (scan.valuesRead)
                scan.valuesRead->fetch_add(slab.values.size(), std::memory_order_relaxed);
        };
        try {
            for (; piece < pieces; piece = next++)
                scan.values.read(piece, select);
        } catch (...) {
            next = pieces;
            throw;
        }
        const std::lock_guard lock(finishing);
        consumer->finish();
    };
    if (pieces > 1)
        scan.pool.share(work);
    else
        work();
}

Summary summarize(const Scan& scan)
{
    std::optional<Summary> total;
    runPass(scan, [&] { return std::make_unique<Summarizer>(scan.values.info(), total); });
    return std::move(total).value_or(Summary{});
}

} // namespace calibscope
