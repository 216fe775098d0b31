#include "ui/plots/network_plot.h"

#include "core/report/presentation.h"
#include "ui/common/text.h"
#include "ui/common/theme.h"
#include "ui/document/document.h"
#include "ui/plots/extent_bars.h"

#include <QPainter>

namespace calibscope::ui {
namespace {

enum Panel { MagnitudePanel, ErrorPanel, SqnrPanel };

constexpr double ceilingDb = 120;

std::optional<double> sqnrOf(const Candidate* candidate)
{
    return candidate && candidate->hasNumbers() ? candidate->metrics.sqnrDb() : std::nullopt;
}

/// Counted from 1, as in the layer table.
double positionOf(LayerId layer)
{
    return static_cast<double>(layer) + 1;
}

double magnitudeAt(const Sketch& sketch, size_t bin)
{
    return std::exp2((sketch.topBin - static_cast<double>(bin)) / Sketch::binsPerOctave);
}

/// One hue from faint to strong, so that the thresholds' colours stand out against it.
QColor heatColor(const Theme& theme, double share)
{
    const QColor strong = theme.dark ? QColor(0xD8, 0xE8, 0xFA) : QColor(0x14, 0x2B, 0x4D);
    return share < 0.6 ? blend(theme.paper, theme.bars, 0.22 + 1.3 * share)
                       : blend(theme.bars, strong, (share - 0.6) / 0.4);
}

} // namespace

NetworkPlot::NetworkPlot(Document& document) : Canvas(tr("Network map"), {6, 5, 4}), m_document(document)
{
    connect(&document.calibration(), &Calibration::rowsChanged, this, &NetworkPlot::redraw);
    connect(&document, &Document::changed, this, &NetworkPlot::redraw);
    connect(&document.focus(), &Focus::layerChanged, this, &NetworkPlot::redraw);
}

std::optional<LayerId> NetworkPlot::layerAt(double x) const
{
    const auto index = indexAt(x - 1, m_document.calibration().layerCount());
    return index ? std::optional(static_cast<LayerId>(*index)) : std::nullopt;
}

std::vector<LayerId> NetworkPlot::visibleLayers() const
{
    const Calibration& calibration = m_document.calibration();
    const bool predicts = m_document.forecast().isAvailable();
    const Axis x = frame().x;

    const auto column = [&](LayerId layer) { return std::floor(x.shareOf(positionOf(layer)) * width() / 2); };
    std::vector<LayerId> layers;
    for (const LayerId layer : idsBelow<LayerId>(calibration.layerCount())) {
        const auto position = positionOf(layer);
        if (!calibration.result(layer) || position < x.range.min - 1 || position > x.range.max + 1)
            continue;
        if (layers.empty() || column(layers.back()) != column(layer))
            layers.push_back(layer);
        else if (predicts ? errorPercentOf(layer) > errorPercentOf(layers.back())
                          : calibration.sqnrDb(layer) < calibration.sqnrDb(layers.back()))
            layers.back() = layer;
    }
    return layers;
}

double NetworkPlot::errorPercentOf(LayerId layer) const
{
    return 100 * m_document.forecast().of(layer).value_or(Prediction{}).error();
}

void NetworkPlot::prepare()
{
    const Calibration& calibration = m_document.calibration();
    setHome({Axis::Index,
             {0.4, static_cast<double>(calibration.layerCount()) + 0.6},
             tr("layer, in execution order")});
    const std::vector<LayerId> layers = visibleLayers();
    setMessage(layers.empty() && calibration.pendingCount() == calibration.layerCount() ? tr("Reading…")
                                                                                        : QString());

    Range peaks{HUGE_VAL, 0};
    for (const LayerId layer : layers) {
        if (const double peak = calibration.result(layer)->sketch.range.peak(); peak > 0)
            peaks = {std::min(peaks.min, peak), std::max(peaks.max, peak)};
    }
    setYAxis(MagnitudePanel,
             {Axis::Log, peaks.max > 0 ? Range{peaks.min / 200, 2 * peaks.max} : Range{0.1, 10}, tr("magnitude")});

    setPanelShown(ErrorPanel, m_document.forecast().isAvailable());
    double greatest = 0;
    for (const LayerId layer : layers)
        greatest = std::max(greatest, errorPercentOf(layer));
    setYAxis(ErrorPanel, {Axis::Linear, {0, greatest > 0 ? 1.1 * greatest : 1}, tr("output error, %")});

    std::vector<Curve> curves;
    Range decibels{ceilingDb, 0};
    for (const std::string& label : m_document.plan().compared) {
        Curve curve{
            {}, QPen(Theme::current().method(label), layers.size() < 200 ? 1.4 : 1), {}, {}, layers.size() < 100};
        for (const LayerId layer : layers) {
            const LayerResult& result = *calibration.result(layer);
            // All methods come to the same where there is nothing to calibrate.
            const auto sqnr = sqnrOf(result.unit().scheme.isCalibrated() ? result.find(label) : result.chosen());
            curve.x.push_back(positionOf(layer));
            curve.y.push_back(sqnr ? std::min(*sqnr, ceilingDb) : std::nan(""));
            if (sqnr)
                decibels = {std::min(decibels.min, curve.y.back()), std::max(decibels.max, curve.y.back())};
        }
        curves.push_back(std::move(curve));
    }
    const double margin = 0.08 * std::max(decibels.width(), 10.0);
    setYAxis(SqnrPanel,
             {Axis::Linear,
              decibels.width() >= 0 ? Range{decibels.min - margin, decibels.max + margin} : Range{0, 60},
              tr("SQNR, dB")});
    setCurves(SqnrPanel, curves);
}

void NetworkPlot::paintData(int panel, QPainter& painter, const Frame& frame)
{
    if (panel == MagnitudePanel)
        paintMagnitudes(painter, frame);
    else if (panel == ErrorPanel)
        paintErrors(painter, frame);
}

void NetworkPlot::paintErrors(QPainter& painter, const Frame& frame) const
{
    const Theme theme = Theme::current();
    const double width = std::max(2.0, std::floor(0.8 * frame.rect.width() / frame.x.range.width()));
    for (const LayerId layer : visibleLayers()) {
        const auto predicted = m_document.forecast().of(layer);
        if (!predicted)
            continue;
        const double top = std::min(frame.pixelY(100 * predicted->error()), frame.rect.bottom() - 1);
        painter.fillRect(
            QRectF(std::round(frame.pixelX(positionOf(layer)) - width / 2), top, width, frame.rect.bottom() - top),
            predicted->unreliable ? theme.severity(Severity::Warning) : blend(theme.importance, theme.paper, 0.2));
    }
}

void NetworkPlot::paintMagnitudes(QPainter& painter, const Frame& frame) const
{
    const Theme theme = Theme::current();
    const double slot = std::max(2.0, frame.rect.width() / frame.x.range.width());
    for (const LayerId layer : visibleLayers()) {
        const LayerResult& result = *m_document.calibration().result(layer);
        const Sketch& sketch = result.sketch;
        const double left = std::round(frame.pixelX(positionOf(layer)) - slot / 2);
        const double right = std::round(frame.pixelX(positionOf(layer)) + slot / 2) - (slot > 8 ? 1 : 0);
        const double tallest = std::log1p(std::ranges::max(sketch.magnitudes));
        for (size_t bin = 0; bin < sketch.magnitudes.size(); ++bin) {
            if (sketch.magnitudes[bin] < 0.5)
                continue;
            const double share = std::log1p(sketch.magnitudes[bin]) / tallest;
            painter.fillRect(QRectF(QPointF(left, std::round(frame.pixelY(magnitudeAt(sketch, bin)))),
                                    QPointF(right, std::round(frame.pixelY(magnitudeAt(sketch, bin + 1))))),
                             heatColor(theme, share * share));
        }
        if (const Candidate* chosen = result.chosen(); chosen && chosen->hasNumbers() && chosen->hasRange()) {
            const QRectF line(left, std::round(frame.pixelY(chosen->range.peak())) - 1, right - left, 3);
            painter.fillRect(line.adjusted(0, -1, 0, 1), theme.paper);
            painter.fillRect(line, theme.method(chosen->label));
        }
    }
}

void NetworkPlot::paintOverlay(int, QPainter& painter, const Frame& frame)
{
    if (const auto layer = m_document.focus().layer())
        paintIndexMark(painter, frame, indexOf(*layer) + 1, withAlpha(Theme::current().accent, 0.16));
}

QString NetworkPlot::describe(int, double x) const
{
    const auto layer = layerAt(x);
    if (!layer || !m_document.isOpen())
        return {};
    QString text = fontMetrics().elidedText(shown(m_document.dump().infoOf(*layer).name), Qt::ElideMiddle, 360);
    const LayerResult* result = m_document.calibration().result(*layer);
    if (const Candidate* chosen = result ? result->chosen() : nullptr; chosen && chosen->hasNumbers())
        text += tr("\n%1 %2, SQNR %3 dB")
                    .arg(shown(chosen->label), shown(rangeText(*chosen)), shown(sqnrText(chosen->metrics)));
    if (const auto predicted = m_document.forecast().of(*layer))
        text += tr("\noutput error %1").arg(shown(predictionText(predicted)));
    return text;
}

void NetworkPlot::clicked(int, double x)
{
    if (const auto layer = layerAt(x))
        emit layerClicked(*layer);
}

} // namespace calibscope::ui
