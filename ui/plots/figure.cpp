#include "ui/plots/figure.h"

#include <QBuffer>
#include <QPdfWriter>
#include <QSvgGenerator>

namespace calibscope::ui {

QByteArray Figure::drawing(const QString& format, const std::function<void(QPaintDevice&)>& paint) const
{
    QBuffer buffer;
    buffer.open(QIODevice::WriteOnly);
    if (format == "svg") {
        QSvgGenerator svg;
        svg.setOutputDevice(&buffer);
        svg.setResolution(logicalDpiX());
        svg.setViewBox(rect());
        paint(svg);
    } else {
        QPdfWriter pdf(&buffer);
        pdf.setResolution(logicalDpiX());
        pdf.setPageSize(QPageSize(QSizeF(size()) / logicalDpiX(), QPageSize::Inch, {}, QPageSize::ExactMatch));
        pdf.setPageMargins({});
        paint(pdf);
    }
    return buffer.data();
}

} // namespace calibscope::ui
