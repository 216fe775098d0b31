#include "ui/document/forecast.h"

#include <algorithm>

namespace calibscope::ui {
namespace {

std::optional<Prediction> ownErrorOf(const LayerResult* result)
{
    const Candidate* chosen = result ? result->chosen() : nullptr;
    return chosen && chosen->scaleFrom.empty() ? chosen->addedError() : std::nullopt;
}

} // namespace

Forecast::Forecast(const std::optional<Session>& session, const Calibration& calibration, const Focus& focus)
    : m_session(session), m_calibration(calibration), m_focus(focus)
{
    connect(&calibration, &Calibration::wasReset, this, [this] {
        m_owner.reset();
        sumUp();
    });
    connect(&calibration, &Calibration::rowsChanged, this, &Forecast::sumUp);
    connect(&calibration, &Calibration::progressed, this, &Forecast::changed);
    connect(&focus, &Focus::candidatesChanged, this, &Forecast::followFocus);
}

std::optional<Prediction> Forecast::manual() const
{
    const Candidate* chosen = m_owner ? m_focus.chosen() : nullptr;
    return chosen && chosen->label == manualLabel && chosen->hasNumbers() ? chosen->metrics.predicted
                                                                          : std::nullopt;
}

std::optional<Prediction> Forecast::of(LayerId layer) const
{
    return layer == m_owner && manual() ? manual() : ownErrorOf(m_calibration.result(layer));
}

std::optional<ModelError> Forecast::total() const
{
    const std::optional<Prediction> own = manual();
    if (!m_total || !own)
        return m_total;
    ModelError total = m_others;
    total.add(*own);
    ++total.counted;
    return total;
}

bool Forecast::lags() const
{
    // The other members of a group follow once the drag is over.
    return !m_calibration.isComplete() || (m_focus.isPreviewing() && m_focus.unit().isGroup());
}

void Forecast::sumUp()
{
    m_total.reset();
    m_greatest = 0;
    if (isAvailable()) {
        Results results(m_calibration.rows().begin(), m_calibration.rows().end());
        if (std::erase(results, nullptr) == 0)
            m_total = modelErrorOf(results);
        for (const SharedResult& result : results)
            m_greatest = std::max(m_greatest, ownErrorOf(result.get()).value_or(Prediction{}).error());
        std::erase_if(results, [&](const SharedResult& result) { return result->layer() == m_owner; });
        m_others = modelErrorOf(results).value_or(ModelError{});
    }
    emit changed();
}

void Forecast::followFocus()
{
    if (!isAvailable())
        return;
    const LayerDetail* detail = m_focus.detail();
    const auto owner = detail ? std::optional(detail->result.request.ownerOrSelf().id) : std::nullopt;
    if (std::exchange(m_owner, owner) != owner && owner)
        sumUp();
    else
        emit changed();
}

} // namespace calibscope::ui
