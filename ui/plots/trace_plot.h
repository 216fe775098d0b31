#pragma once

#include "core/findings/trace.h"
#include "ui/plots/canvas.h"

namespace calibscope::ui {

class Document;

/// A quantized model's accumulated SQNR, over what each tensor's rounding and each weight would leave alone.
class TracePlot : public Canvas {
    Q_OBJECT

public:
    explicit TracePlot(Document& document);

signals:
    void layerClicked(calibscope::LayerId layer);

protected:
    void prepare() override;
    void paintData(int panel, QPainter& painter, const Frame& frame) override;
    void paintOverlay(int panel, QPainter& painter, const Frame& frame) override;
    QString describe(int panel, double x) const override;
    void clicked(int panel, double x) override;

private:
    std::span<const TracedTensor> tensors() const;
    /// The worst within two pixels.
    const TracedTensor* tensorAt(double x) const;
    double positionOf(const TracedTensor& tensor) const;
    /// The steepest few, in execution order.
    std::vector<const TracedTensor*> markedJumps() const;
    void paintJumps(QPainter& painter, const Frame& frame) const;

    Document& m_document;
};

/// "12.5", or "–".
QString decibelText(std::optional<double> sqnr);

} // namespace calibscope::ui
