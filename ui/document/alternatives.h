#pragma once

#include "core/plan/planner.h"
#include "ui/document/calibration.h"

namespace calibscope::ui {

/// What other choices would do to the predicted error: each finding's action, and the planner's moves. They are
/// worked out once the results are complete.
class Alternatives : public QObject {
    Q_OBJECT

public:
    Alternatives(const std::optional<Session>& session, const std::shared_ptr<WorkerPool>& pool,
                 const Calibration& calibration);

    /// After any change, which outdates them.
    void cancel();
    bool isBusy() const { return m_remedyLane.isBusy() || m_plannerLane.isBusy(); }

    /// The model's error after the action of the overview's finding, if that is known.
    std::optional<double> errorAfter(size_t finding) const;

    /// The planner may calibrate every layer again with 16 bits, so it runs only while it is wanted.
    void setPlannerWanted(bool wanted);
    /// Null without predictions. It stays while a newer one is made.
    const Planner* planner() const { return m_planner.get(); }
    bool isPlannerFresh() const { return m_plannerFresh; }

signals:
    void gainsChanged();
    void plannerChanged();
    void failed(const QString& message);

private:
    bool canPredict() const;
    void predictGains();
    void makePlanner();

    const std::optional<Session>& m_session;
    const std::shared_ptr<WorkerPool>& m_pool;
    const Calibration& m_calibration;
    std::vector<Finding> m_findings;
    std::shared_ptr<const Planner> m_planner;
    bool m_plannerWanted = false;
    bool m_plannerFresh = false;
    JobLane m_remedyLane;
    JobLane m_plannerLane;
};

} // namespace calibscope::ui
