#pragma once

#include "ui/document/document.h"
#include "ui/plots/canvas.h"

namespace calibscope::ui {

/// A plot of the current layer.
class LayerCanvas : public Canvas {
protected:
    LayerCanvas(Document& document, const QString& name, const std::vector<int>& heights);

    /// Called from `prepare` once the layer is there. Returns what to say in place of the plot, if anything.
    virtual QString prepareLayer(const LayerDetail& detail) = 0;

    /// Redraws when they change.
    void followCandidatesAndMarks();

    /// For the legend of a plot that shows a layer before and after smoothing.
    static std::vector<Curve> smoothingKey();

    Document& document() const { return m_document; }
    Focus& focus() const { return m_document.focus(); }
    /// Painting and readouts must check this: the layer can go between two redraws.
    bool hasLayer() const { return focus().distribution() != nullptr; }

private:
    void prepare() final;

    Document& m_document;
    QTimer m_patience; ///< Most layers come within a frame or two, and "Reading…" would only flicker.
};

} // namespace calibscope::ui
