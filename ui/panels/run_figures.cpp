#include "ui/panels/run_figures.h"

#include "core/base/numbers.h"
#include "core/report/presentation.h"
#include "ui/common/text.h"
#include "ui/common/widgets.h"
#include "ui/workbench/runs.h"

#include <QEvent>
#include <QGridLayout>

namespace calibscope::ui {

QString speedUpText(const Measurement& measured)
{
    return QString::number(measured.speedUp(), 'f', 2) + "×";
}

QString shareText(std::optional<double> share)
{
    if (!share || *share == 1)
        return share ? "100%" : "–";
    return QString::number(*share < 1 ? std::min(100 * *share, 99.9) : 100 * *share, 'f', 1) + '%';
}

RunFigures::RunFigures()
{
    const std::array<std::pair<QString, QString>, TileCount> meanings{{
        {tr("Measured error"), tr("The relative RMS error of the model's outputs.")},
        {tr("Top-1 agreement"), tr("The share of rows whose top-1 output is the float model's.")},
        {tr("Speed-up"), tr("The median time for the first batch, alternating with the float model. Other work on "
                            "this machine distorts it.")},
        {tr("Predicted error"), shown(predictionMeaning)},
        {tr("Size"), tr("Of the model's files.")},
        {tr("Integer share"), tr("The share of the weights that ONNX Runtime runs in integer kernels.")},
    }};
    auto* grid = new QGridLayout(this);
    grid->setContentsMargins(12, 8, 12, 6);
    grid->setVerticalSpacing(0);
    grid->setRowMinimumHeight(2, 6);
    for (size_t tile = 0; tile < TileCount; ++tile) {
        m_figures[tile] =
            named(new TextLabel(TextLabel::Heading), meanings[tile].first, plainTip(meanings[tile].second));
        m_captions[tile] = new TextLabel(TextLabel::Quiet);
        m_captions[tile]->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
        scaleFont(m_figures[tile], tile < Predicted ? 1.9 : 1.3);
        const auto [row, column] = std::div(static_cast<int>(tile), 3);
        grid->addWidget(m_figures[tile], 3 * row, column);
        grid->addWidget(m_captions[tile], 3 * row + 1, column);
        grid->setColumnStretch(column, 1);
    }
}

void RunFigures::display(const Run* run, bool isOutdated)
{
    setVisible(run != nullptr);
    if (!run)
        return;
    const Measurement& measured = run->measured;
    const auto rounded = [](double value) { return shown(formatNumber(value, 3)); };
    const auto set = [&](Tile tile, const QString& figure, const QString& caption) {
        m_figures[tile]->setText(figure);
        m_captions[tile]->setText(caption);
    };
    set(Measured, shown(errorText(measured.error)),
        measured.isHeldOut ? tr("held-out error") : tr("measured error"));
    set(Agreement, shareText(measured.agreement),
        measured.isHeldOut ? tr("held-out top-1 agreement") : tr("top-1 agreement"));
    set(SpeedUp, speedUpText(measured),
        tr("speed: %1 → %2 ms").arg(rounded(measured.floatMs), rounded(measured.quantizedMs)));
    set(Predicted, shown(predictionText(run->predicted)), tr("predicted, without weights"));
    set(Size, tr("%1 MB").arg(rounded(measured.quantizedBytes / 1e6)),
        tr("%1 of float's size").arg(shareText(measured.quantizedBytes / measured.floatBytes)));
    set(IntegerShare, shareText(measured.integerShare), tr("in integer kernels"));
    m_isOutdated = isOutdated;
    m_isSlower = measured.speedUp() < 1;
    recolor();
}

void RunFigures::recolor()
{
    const Theme theme = Theme::current();
    for (size_t tile = 0; tile < TileCount; ++tile) {
        QPalette colors;
        colors.setColor(QPalette::WindowText, m_isOutdated        ? blend(theme.quietInk, theme.paper, 0.3)
                                              : tile == Predicted ? theme.importance
                                              : tile == SpeedUp && m_isSlower ? theme.clipped
                                                                              : theme.ink);
        m_figures[tile]->setPalette(colors);
    }
}

void RunFigures::changeEvent(QEvent* event)
{
    if (event->type() == QEvent::PaletteChange)
        recolor();
}

} // namespace calibscope::ui
