#pragma once

#include "core/analysis/model_error.h"
#include "core/session/overview.h"
#include "ui/jobs/job_lane.h"

#include <QList>
#include <QTimer>

namespace calibscope::ui {

/// Where to look first.
struct Verdict {
    std::string worstBlock; ///< With its figure.
    LayerId worstLayer{};
    const Finding* cause = nullptr; ///< One of the overview's.
};

/// Keeps every layer's result in step with the session. A job finds out what a change touches and redoes that, so
/// the GUI thread sees only the layers whose results change.
class Calibration : public QObject {
    Q_OBJECT

public:
    /// Implicitly shared, so handing it to a job copies nothing. Null until a layer is first done.
    using Rows = QList<SharedResult>;

    Calibration(const std::optional<Session>& session, const std::shared_ptr<WorkerPool>& pool);

    /// After another dump was opened: forgets all results.
    void restart();
    /// After any other change, or to resume after `cancel`.
    void update();
    void cancel();

    size_t layerCount() const { return static_cast<size_t>(m_rows.size()); }
    const Rows& rows() const { return m_rows; }
    /// Null until the layer is first done. It may be outdated.
    const LayerResult* result(LayerId layer) const { return m_rows[static_cast<qsizetype>(layer)].get(); }
    /// Of its chosen candidate; infinite if there is no figure. Kept apart from the results, so that a walk over
    /// thousands of layers stays in the processor's cache.
    double sqnrDb(LayerId layer) const { return m_sqnrDb[layer]; }
    /// What its chosen candidate adds to the model's error. Kept apart likewise.
    const ModelError& contribution(LayerId layer) const { return m_contributions[layer]; }
    bool isFresh(LayerId layer) const;

    /// Empty until the job has counted them.
    std::optional<size_t> pendingCount() const { return m_pending; }
    bool isComplete() const { return m_pending == 0; }
    bool isBusy() const { return m_scan.isBusy(); }
    /// Whether the overview too has caught up.
    bool isSettled() const { return !isBusy() && !m_digest.isBusy(); }
    double progress() const { return m_progress->share(); }
    const Overview& overview() const { return m_overview; }
    /// Changes with the overview. Empty if no layer has a scale.
    const std::optional<Verdict>& verdict() const { return m_verdict; }

signals:
    void aboutToReset();
    void wasReset();
    /// Some of the layers from `first` to `last` have new results.
    void rowsChanged(calibscope::LayerId first, calibscope::LayerId last);
    void progressed();
    void overviewChanged();
    void failed(const QString& message);

private:
    void accept(const SharedResult& result);
    void publish();
    void digest();

    const std::optional<Session>& m_session;
    const std::shared_ptr<WorkerPool>& m_pool;
    Rows m_rows;
    Indexed<LayerId, double> m_sqnrDb;
    Indexed<LayerId, ModelError> m_contributions;
    std::optional<size_t> m_pending = 0;
    std::optional<std::pair<LayerId, LayerId>> m_unpublished;
    Overview m_overview;
    std::optional<Verdict> m_verdict;
    std::shared_ptr<Progress> m_progress = std::make_shared<Progress>();
    QTimer m_ticker; ///< Results can come by the thousand each second, so views hear of them in batches.
    JobLane m_scan;
    JobLane m_digest;
};

/// What the window wants to know of every layer.
LayerRequest tableRequest(const Session& session, LayerId layer);

} // namespace calibscope::ui
