#pragma once

#include <QWidget>

namespace calibscope::ui {

/// What the View menu zooms, and "Save plot" saves.
class Figure : public QWidget {
    Q_OBJECT

public:
    virtual void resetView() = 0;
    virtual void zoomBy(double factor) = 0;
    /// `format` is "png", "svg" or "pdf".
    virtual QByteArray image(const QString& format) = 0;

protected:
    /// An SVG or PDF file of this widget's size, with what `paint` draws.
    QByteArray drawing(const QString& format, const std::function<void(QPaintDevice&)>& paint) const;
};

} // namespace calibscope::ui
