#pragma once

#include "ui/plots/canvas.h"

namespace calibscope::ui {

class Runs;

/// Each run's measured error against its speed. A click selects one.
class RunsPlot : public Canvas {
public:
    explicit RunsPlot(Runs& runs);

protected:
    void prepare() override;
    void paintOverlay(int panel, QPainter& painter, const Frame& frame) override;
    void mouseReleaseEvent(QMouseEvent* event) override;

private:
    Runs& m_runs;
};

/// The selected run's error on each input. A click picks one.
class InputErrorPlot : public Canvas {
public:
    explicit InputErrorPlot(Runs& runs);

protected:
    void prepare() override;
    void paintData(int panel, QPainter& painter, const Frame& frame) override;
    void paintOverlay(int panel, QPainter& painter, const Frame& frame) override;
    QString describe(int panel, double x) const override;
    void clicked(int panel, double x) override;

private:
    /// The worst within two pixels.
    std::optional<size_t> inputAt(double x) const;

    Runs& m_runs;
};

} // namespace calibscope::ui
