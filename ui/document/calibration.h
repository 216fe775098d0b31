#pragma once

#include "core/project/overview.h"
#include "ui/document/inputs.h"
#include "ui/document/job_lane.h"

#include <QTimer>

namespace calibscope::ui {

/// Keeps every layer's result in step with the plan, redoing in the background only what a change touches.
class Calibration : public QObject {
    Q_OBJECT

public:
    using Row = std::shared_ptr<const LayerResult>;

    struct Overview {
        std::vector<Finding> findings;
        std::vector<Warning> warnings;
        std::vector<MethodScore> scores;
        std::vector<Failure> failures;
        uint64_t values = 0;
    };

    Calibration(const Inputs& inputs, const Plan& plan);

    /// After the inputs changed: forgets all results.
    void restart();
    /// After the plan changed, or to resume after `cancel`.
    void update();
    void cancel();
    /// Takes a result that was worked out elsewhere, if it is the one that is wanted.
    void offer(LayerResult result);

    size_t layerCount() const { return m_rows.size(); }
    /// Null until the layer is first done. It may be outdated.
    const LayerResult* result(size_t layer) const { return m_rows[layer].get(); }
    /// Of its chosen candidate; infinite if there is no figure. Kept apart from the results, so that a walk over
    /// thousands of layers stays in the processor's cache.
    double sqnrDb(size_t layer) const { return m_sqnrDb[layer]; }
    bool isFresh(size_t layer) const { return m_fresh[layer]; }
    /// Null where a layer is not fresh.
    std::vector<Row> freshRows() const;
    size_t pendingCount() const { return m_pending; }
    bool isBusy() const { return m_scan.isBusy(); }
    /// Whether the overview too has caught up.
    bool isSettled() const { return !isBusy() && !m_dirty && !m_digest.isBusy(); }
    double progress() const;
    const Overview& overview() const { return m_overview; }

signals:
    void aboutToReset();
    void wasReset();
    void rowsChanged();
    void progressed();
    void overviewChanged();
    void failed(const QString& message);

private:
    void accept(Row row);
    void publish();
    void digest();

    const Inputs& m_inputs;
    const Plan& m_plan;
    std::vector<Row> m_rows;
    std::vector<bool> m_fresh;
    std::vector<double> m_sqnrDb;
    size_t m_pending = 0;
    bool m_dirty = false;
    Overview m_overview;
    std::shared_ptr<std::atomic<uint64_t>> m_valuesRead;
    uint64_t m_valuesToRead = 0;
    QTimer m_ticker; ///< Results can come by the thousand each second, so views hear of them in batches.
    JobLane m_scan;
    JobLane m_digest;
};

Results pointersTo(const std::vector<Calibration::Row>& rows);

} // namespace calibscope::ui
