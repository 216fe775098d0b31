#pragma once

#include "ui/document/focus.h"

namespace calibscope::ui {

/// The predicted error of each layer and of the model as they are this instant, even in the middle of a drag.
class Forecast : public QObject {
    Q_OBJECT

public:
    Forecast(const std::optional<Session>& session, const Calibration& calibration, const Focus& focus);

    /// Whether there is anything to predict from.
    bool isAvailable() const { return m_session && m_session->predicts(); }
    /// Empty if the layer is not rounded itself, or has no prediction.
    std::optional<Prediction> of(LayerId layer) const;
    /// Empty until every layer has been read.
    std::optional<ModelError> total() const;
    /// Whether an edit has yet to reach the total.
    bool lags() const;
    /// The greatest error of one layer, leaving a drag aside.
    double greatest() const { return m_greatest; }
    /// The layer that a drag in the current one changes.
    std::optional<LayerId> owner() const { return m_owner; }

signals:
    void changed();

private:
    /// The current layer's, if it has a manual range, which may not have reached the results yet.
    std::optional<Prediction> manual() const;
    void sumUp();
    void followFocus();

    const std::optional<Session>& m_session;
    const Calibration& m_calibration;
    const Focus& m_focus;
    std::optional<LayerId> m_owner;
    std::optional<ModelError> m_total;
    ModelError m_others; ///< Without `m_owner`.
    double m_greatest = 0;
};

} // namespace calibscope::ui
