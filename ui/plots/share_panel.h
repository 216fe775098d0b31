#pragma once

#include "ui/document/document.h"
#include "ui/plots/canvas.h"

namespace calibscope::ui {

/// Each channel's or sample's share of the current layer's predicted error, as one panel of a plot.
class SharePanel {
public:
    SharePanel(Document& document, AxisRole role) : m_document(document), m_role(role) {}

    /// The shares need the values themselves, which summary files lack.
    bool isWanted() const;
    /// Takes the shares as they are now, and returns the axis for them.
    Axis prepare(const AxisExtents& records);
    void paint(QPainter& painter, const Frame& frame) const;
    /// The index with the greatest share near x.
    std::optional<uint64_t> prominentAt(const Frame& frame, double x) const;
    /// A further line for a readout, or nothing.
    QString lineAbout(uint64_t index) const;

private:
    Document& m_document;
    AxisRole m_role;
    AxisExtents m_percents; ///< From 0 to each share. Without records while there are none.
};

} // namespace calibscope::ui
