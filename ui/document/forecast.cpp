#include "ui/document/forecast.h"

#include <algorithm>

namespace calibscope::ui {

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
    if (layer == m_owner && manual())
        return manual();
    const ModelError& own = m_calibration.contribution(layer);
    return own.counted > 0 ? std::optional<Prediction>(own) : std::nullopt;
}

std::optional<ModelError> Forecast::total() const
{
    const std::optional<Prediction> own = manual();
    if (!m_total || !own)
        return m_total;
    ModelError total = m_others;
    return total += {*own, 1, 0};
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
        ModelError all;
        m_others = {};
        for (const LayerId layer : idsBelow<LayerId>(m_calibration.layerCount())) {
            const ModelError& own = m_calibration.contribution(layer);
            all += own;
            m_others += layer == m_owner ? ModelError{} : own;
            m_greatest = std::max(m_greatest, own.error());
        }
        if (all.isKnown() && !m_calibration.rows().contains(nullptr))
            m_total = all;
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
