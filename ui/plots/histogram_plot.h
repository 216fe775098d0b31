#pragma once

#include "ui/plots/layer_canvas.h"
#include "ui/plots/objective_curves.h"
#include "ui/plots/thresholds.h"

namespace calibscope::ui {

/// The current layer's histogram with every candidate's threshold, over the curve that explains them.
/// Dragging or nudging a threshold sets the range by hand; dragging with Shift selects a tail.
class HistogramPlot : public LayerCanvas {
public:
    /// `Error` is that of the model's output where it is predicted, and else the layer's own.
    enum class Objective { Error, Divergence, SquaredError };

    struct Options {
        ValueAxis axis = ValueAxis::Signed;
        bool logCounts = true;
        bool levels = false;
        Objective objective = Objective::Error;
        bool beforeSmoothing = true;
    };

    explicit HistogramPlot(Document& document);

    void setOptions(const Options& options);

protected:
    QString prepareLayer(const LayerDetail& detail) override;
    void paintData(int panel, QPainter& painter, const Frame& frame) override;
    void paintOverlay(int panel, QPainter& painter, const Frame& frame) override;
    QString describe(int panel, double x) const override;

    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    struct Drag {
        Range range;
        bool isLowEnd;
        double pressedAt;
        bool moved = false;
    };

    const Scheme& scheme() const { return focus().detail()->result.unit().scheme; }
    bool showsOutputError() const;
    ObjectivePlot objectivePlot(const LayerDetail& detail) const;
    void paintObjectiveMarks(QPainter& painter, const Frame& frame, std::span<const Threshold> lines) const;
    std::vector<Threshold> thresholds() const;
    std::optional<Threshold> thresholdNear(double pixel, bool includeManual) const;
    /// The range after the end has gone to this pixel, which cannot take it across zero.
    Range moved(Range range, bool isLowEnd, double pixel) const;
    void selectTail(double pixel);
    void nudge(double pixels, bool otherEnd);

    Options m_options;
    HistogramBars m_bars;
    HistogramBars m_heldOutBars;
    HistogramBars m_barsBefore;
    HistogramBars m_importanceBars;
    std::optional<Drag> m_drag;
    std::optional<double> m_tailFrom; ///< The pixel at which a Shift-drag began.
};

} // namespace calibscope::ui
