#include "ui/document/calibration.h"

namespace calibscope::ui {

Calibration::Calibration(const Inputs& inputs, const Plan& plan) : m_inputs(inputs), m_plan(plan)
{
    m_ticker.setInterval(80);
    connect(&m_ticker, &QTimer::timeout, this, &Calibration::publish);
    connect(&m_scan, &JobLane::failed, this, &Calibration::failed);
    connect(&m_scan, &JobLane::busyChanged, this, [this] {
        if (isBusy())
            return m_ticker.start();
        m_ticker.stop();
        m_dirty = true;
        publish();
    });
}

void Calibration::restart()
{
    emit aboutToReset();
    const size_t count = m_inputs.source ? m_inputs.source->dump().layers.size() : 0;
    m_rows.assign(count, nullptr);
    m_fresh.assign(count, false);
    m_sqnrDb.assign(count, HUGE_VAL);
    m_pending = count;
    m_digest.cancel();
    m_overview = {};
    emit wasReset();
    emit overviewChanged();
    update();
}

void Calibration::update()
{
    std::vector<LayerRequest> requests;
    requests.reserve(m_rows.size());
    m_valuesToRead = 0;
    for (size_t layer = 0; layer < m_rows.size(); ++layer) {
        LayerRequest request = requestFor(*m_inputs.source, m_plan, layer, true);
        m_fresh[layer] = m_rows[layer] && m_rows[layer]->request == request;
        if (!m_fresh[layer]) {
            m_valuesToRead += m_inputs.source->dump().layers[layer].info.storedValues;
            requests.push_back(std::move(request));
        }
    }
    m_pending = requests.size();
    m_valuesRead = std::make_shared<std::atomic<uint64_t>>(0);
    m_dirty = true;
    if (requests.empty()) {
        m_scan.cancel();
        return publish();
    }
    m_scan.start([this, inputs = m_inputs, requests = std::move(requests), earlier = m_rows,
                  valuesRead = m_valuesRead](const JobLane::Job& job) {
        Analysis analysis = inputs.analysis(job.stop);
        analysis.valuesRead = valuesRead.get();
        analysis.previous = [&](size_t layer) { return earlier[layer].get(); };
        analyze(analysis, requests, [&](LayerDetail detail) {
            job.post([this, row = std::make_shared<LayerResult>(withoutCurves(std::move(detail.result)))] {
                accept(row);
            });
        });
    });
    emit rowsChanged();
    emit progressed();
}

void Calibration::cancel()
{
    m_scan.cancel();
}

void Calibration::offer(LayerResult result)
{
    if (result.request != requestFor(*m_inputs.source, m_plan, result.request.view.layer, true) ||
        m_fresh[result.request.view.layer])
        return;
    accept(std::make_shared<LayerResult>(withoutCurves(std::move(result))));
    if (!isBusy())
        publish();
}

void Calibration::accept(Row row)
{
    const size_t layer = row->request.view.layer;
    m_pending -= m_fresh[layer] ? 0 : 1;
    m_fresh[layer] = true;
    const Candidate* chosen = row->chosen();
    m_sqnrDb[layer] = chosen && chosen->hasNumbers() ? chosen->metrics.sqnrDb().value_or(HUGE_VAL) : HUGE_VAL;
    m_rows[layer] = std::move(row);
    m_dirty = true;
}

void Calibration::publish()
{
    if (std::exchange(m_dirty, false)) {
        emit rowsChanged();
        // Findings from half the layers would come and go, and move under the pointer.
        if (!isBusy() && m_inputs.source)
            digest();
    }
    emit progressed();
}

void Calibration::digest()
{
    m_digest.start([this, inputs = m_inputs, rows = freshRows(),
                    compared = m_plan.compared](const JobLane::Job& job) {
        const Results results = pointersTo(rows);
        const auto overview = std::make_shared<Overview>(
            Overview{findingsOf(inputs.source->dump(), results, inputs.side->sensitivity),
                     warningsOf(*inputs.source, results, inputs.heldOut.get()), scoreMethods(compared, results)});
        for (const LayerResult* result : results) {
            overview->values += result->statistics.count;
            if (result->failure)
                overview->failures.push_back(*result->failure);
        }
        job.post([this, overview] {
            m_overview = std::move(*overview);
            emit overviewChanged();
        });
    });
}

std::vector<Calibration::Row> Calibration::freshRows() const
{
    std::vector<Row> rows(m_rows.size());
    for (size_t layer = 0; layer < rows.size(); ++layer)
        rows[layer] = m_fresh[layer] ? m_rows[layer] : nullptr;
    return rows;
}

double Calibration::progress() const
{
    return m_valuesToRead == 0
               ? 1
               : std::min(1.0, static_cast<double>(*m_valuesRead) / static_cast<double>(m_valuesToRead));
}

Results pointersTo(const std::vector<Calibration::Row>& rows)
{
    Results results;
    for (const Calibration::Row& row : rows) {
        if (row)
            results.push_back(row.get());
    }
    return results;
}

} // namespace calibscope::ui
