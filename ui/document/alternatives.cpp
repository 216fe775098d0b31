#include "ui/document/alternatives.h"

#include "core/session/what_if.h"

namespace calibscope::ui {

Alternatives::Alternatives(const std::optional<Session>& session, const std::shared_ptr<WorkerPool>& pool,
                           const Calibration& calibration)
    : m_session(session), m_pool(pool), m_calibration(calibration)
{
    connect(&m_remedyLane, &JobLane::failed, this, &Alternatives::failed);
    connect(&m_plannerLane, &JobLane::failed, this, &Alternatives::failed);
    connect(&calibration, &Calibration::aboutToReset, this, [this] {
        m_planner.reset();
        cancel();
    });
    connect(&calibration, &Calibration::overviewChanged, this, [this] {
        predictGains();
        makePlanner();
    });
}

void Alternatives::cancel()
{
    m_remedyLane.cancel();
    m_plannerLane.cancel();
    m_plannerFresh = false;
    emit plannerChanged();
}

std::optional<double> Alternatives::errorAfter(size_t finding) const
{
    return finding < m_findings.size() ? m_findings[finding].errorAfter : std::nullopt;
}

void Alternatives::setPlannerWanted(bool wanted)
{
    m_plannerWanted = wanted;
    if (!m_plannerLane.isBusy())
        makePlanner();
}

bool Alternatives::canPredict() const
{
    return m_session && m_session->predicts() && m_calibration.isComplete();
}

void Alternatives::predictGains()
{
    m_findings.clear();
    if (!canPredict())
        return;
    m_remedyLane.start([this, session = *m_session, pool = m_pool, rows = m_calibration.rows(),
                        findings = m_calibration.overview().findings](const JobLane::Job& job) mutable {
        predictRemedies(session, Results(rows.cbegin(), rows.cend()), findings, {*pool, job.stop});
        job.post([this, predicted = std::move(findings)]() mutable {
            m_findings = std::move(predicted);
            emit gainsChanged();
        });
    });
}

void Alternatives::makePlanner()
{
    if (!m_plannerWanted || m_plannerFresh || !canPredict())
        return;
    m_plannerLane.start([this, session = *m_session, pool = m_pool,
                         rows = m_calibration.rows()](const JobLane::Job& job) {
        const Session base = unplanned(session);
        std::vector<LayerId> layers;
        std::ranges::copy(base.graph().layers(), std::back_inserter(layers));
        const Results results = chosenResults(base, layers, Results(rows.begin(), rows.end()), {*pool, job.stop});
        const auto planner = modelErrorOf(results)
                                 ? std::make_shared<const Planner>(plannerFor(base, results, {*pool, job.stop}))
                                 : nullptr;
        job.post([this, planner] {
            m_planner = planner;
            m_plannerFresh = true;
            emit plannerChanged();
        });
    });
}

} // namespace calibscope::ui
