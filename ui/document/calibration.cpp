#include "ui/document/calibration.h"

#include "core/report/worst_blocks.h"

namespace calibscope::ui {
namespace {

bool answers(const SharedResult& result, const LayerRequest& request)
{
    return result && result->request == request;
}

std::vector<LayerRequest> outdatedAmong(const Calibration::Rows& rows, const Session& session,
                                        const std::stop_token& stop)
{
    std::vector<LayerRequest> requests;
    for (const LayerId layer : session.graph().layers()) {
        if (stop.stop_requested())
            throw Cancelled{};
        if (LayerRequest request = tableRequest(session, layer);
            !answers(rows[static_cast<qsizetype>(layer)], request))
            requests.push_back(std::move(request));
    }
    return requests;
}

std::optional<Verdict> verdictOn(const Graph& graph, const Results& results, const Overview& overview)
{
    const ShortNames names(graph);
    const std::vector<BlockFigures> blocks = worstBlocksOf(names, results, 1);
    if (blocks.empty())
        return std::nullopt;
    return Verdict{worstBlockText(blocks[0]), blocks[0].worst->layer(), causeOf(blocks[0], names, overview)};
}

} // namespace

LayerRequest tableRequest(const Session& session, LayerId layer)
{
    LayerRequest request = session.requestFor(layer, true);
    request.diagnose = true;
    return request;
}

Calibration::Calibration(const std::optional<Session>& session, const std::shared_ptr<WorkerPool>& pool)
    : m_session(session), m_pool(pool)
{
    m_ticker.setInterval(80);
    connect(&m_ticker, &QTimer::timeout, this, &Calibration::publish);
    connect(&m_scan, &JobLane::failed, this, &Calibration::failed);
    connect(&m_scan, &JobLane::busyChanged, this, [this] {
        isBusy() ? m_ticker.start() : m_ticker.stop();
        // Findings from half the layers would come and go, and move under the pointer.
        if (!isBusy() && m_session)
            digest();
        publish();
    });
}

void Calibration::restart()
{
    emit aboutToReset();
    const size_t count = m_session ? m_session->dump().layers.size() : 0;
    m_rows = Rows(static_cast<qsizetype>(count));
    m_sqnrDb.assign(count, HUGE_VAL);
    m_contributions.assign(count, {});
    m_pending = count;
    m_unpublished.reset();
    m_digest.cancel();
    m_verdict.reset();
    m_overview = m_session ? Overview{.warnings = overviewOf(*m_session, {}).warnings} : Overview{};
    emit wasReset();
    emit overviewChanged();
    m_session ? update() : cancel();
}

void Calibration::update()
{
    if (!m_session)
        return;
    if (m_pending != layerCount() || result(LayerId{}))
        m_pending.reset();
    m_progress = std::make_shared<Progress>();
    m_scan.start([this, session = *m_session, pool = m_pool, rows = m_rows,
                  progress = m_progress](const JobLane::Job& job) mutable {
        // Letting go of the rows spares the GUI thread a copy when it changes one.
        const std::vector<LayerRequest> requests = outdatedAmong(std::exchange(rows, {}), session, job.stop);
        job.post([this, count = requests.size()] { m_pending = count; });
        analyze(session.activations(), requests, {*pool, job.stop, progress.get()},
                [&](const SharedResult& result) { job.post([this, result] { accept(result); }); });
    });
}

void Calibration::cancel()
{
    m_scan.cancel();
}

bool Calibration::isFresh(LayerId layer) const
{
    return isComplete() || answers(m_rows[static_cast<qsizetype>(layer)], tableRequest(*m_session, layer));
}

void Calibration::accept(const SharedResult& result)
{
    const LayerId layer = result->layer();
    const Candidate* chosen = result->chosen();
    m_sqnrDb[layer] = chosen && chosen->hasNumbers() ? chosen->metrics.sqnrDb().value_or(HUGE_VAL) : HUGE_VAL;
    m_contributions[layer] = contributionOf(*result, chosen);
    m_rows[static_cast<qsizetype>(layer)] = result;
    --*m_pending;
    const auto [first, last] = m_unpublished.value_or(std::pair(layer, layer));
    m_unpublished = {std::min(first, layer), std::max(last, layer)};
}

void Calibration::publish()
{
    if (const auto changed = std::exchange(m_unpublished, std::nullopt))
        emit rowsChanged(changed->first, changed->second);
    emit progressed();
}

void Calibration::digest()
{
    m_digest.start([this, session = *m_session, rows = m_rows, complete = isComplete()](const JobLane::Job& job) {
        Results results(rows.begin(), rows.end());
        std::erase_if(results, [&](const SharedResult& result) {
            return !complete && !(result && answers(result, tableRequest(session, result->layer())));
        });
        const auto overview = std::make_shared<Overview>(overviewOf(session, results));
        job.post([this, overview, verdict = verdictOn(session.graph(), results, *overview)] {
            m_overview = std::move(*overview);
            m_verdict = verdict;
            emit overviewChanged();
        });
    });
}

} // namespace calibscope::ui
