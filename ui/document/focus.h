#pragma once

#include "ui/document/calibration.h"

namespace calibscope::ui {

/// What the user is looking at: the current layer in full detail, and the selections that link the views.
/// None of it is saved or undone.
class Focus : public QObject {
    Q_OBJECT

public:
    Focus(const Inputs& inputs, const Plan& plan, Calibration& calibration);

    /// After the inputs changed. Goes to the layer of this name, or else the first.
    void restart(const std::string& layerName);
    /// After the plan changed.
    void update();
    void cancel();
    bool isBusy() const { return m_detailLane.isBusy() || m_channelLane.isBusy(); }

    std::optional<size_t> layer() const { return m_layer; }
    std::string layerName() const;
    void setLayer(size_t layer);

    /// The layers that an edit applies to: the selected ones, or else the current one.
    LayerNames selectedNames() const;
    void setSelected(std::vector<size_t> layers);

    /// Null while the current layer is read.
    const LayerDetail* detail() const { return m_detail.get(); }
    /// Whether the plan has moved on since the detail was made.
    bool isOutdated() const;
    /// Null also if the layer failed.
    const Distribution* distribution() const { return m_detail ? m_detail->distribution.get() : nullptr; }
    /// The values on which a range is judged: of a fused layer, those that survive.
    const Distribution& judged() const { return m_detail->surviving ? *m_detail->surviving : *distribution(); }
    /// The detail's, with the manual one as it is this instant.
    std::span<const Candidate> candidates() const { return m_candidates; }
    const Candidate* chosen() const;

    /// Shows a manual range during a drag, before it becomes part of the plan.
    void preview(std::optional<Range> range);
    void measureExactly();

    /// The values outside this range are traced to their samples and channels.
    std::optional<Range> tail() const { return m_tail; }
    void setTail(std::optional<Range> kept);

    std::optional<uint64_t> channel() const { return m_channel; }
    /// Null while it is read.
    const Distribution* channelDistribution() const { return m_channelDistribution.get(); }
    void setChannel(std::optional<uint64_t> channel);

    std::optional<uint64_t> sample() const { return m_sample; }
    void setSample(std::optional<uint64_t> sample);

signals:
    void layerChanged();
    void selectionChanged();
    void detailChanged();
    /// Also follows `detailChanged`.
    void candidatesChanged();
    /// The tail, the channel or the sample.
    void marksChanged();
    void failed(const QString& message);

private:
    void request(bool exact);
    void setDetail(std::shared_ptr<const LayerDetail> detail);
    void gatherCandidates();

    const Inputs& m_inputs;
    const Plan& m_plan;
    Calibration& m_calibration;
    std::optional<size_t> m_layer;
    std::vector<size_t> m_selected;
    std::shared_ptr<const LayerDetail> m_detail;
    std::vector<Candidate> m_candidates;
    std::optional<Range> m_preview;
    std::optional<Range> m_tail;
    std::optional<uint64_t> m_channel;
    std::optional<uint64_t> m_sample;
    std::shared_ptr<const Distribution> m_channelDistribution;
    JobLane m_detailLane;
    JobLane m_channelLane;
};

} // namespace calibscope::ui
