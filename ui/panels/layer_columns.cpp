#include "ui/panels/layer_columns.h"

#include "ui/common/widgets.h"
#include "ui/document/document.h"
#include "ui/models/layer_model.h"

#include <QEvent>
#include <QHeaderView>
#include <QMenu>
#include <QScrollBar>
#include <QTreeView>

namespace calibscope::ui {
namespace {

using Column = LayerModel::Column;

/// In the order in which they make way.
constexpr std::array dispensable{Column::Order, Column::Outline, Column::Work, Column::Alpha, Column::Operator};

} // namespace

LayerColumns::LayerColumns(Document& document, QTreeView& table)
    : QObject(&table), m_document(document), m_table(table)
{
    table.installEventFilter(this);
    table.header()->setContextMenuPolicy(Qt::CustomContextMenu);
    connect(table.header(), &QWidget::customContextMenuRequested, this, &LayerColumns::offerColumns);
    connect(&document, &Document::attachmentsChanged, this, &LayerColumns::arrange);
    connect(&document.calibration(), &Calibration::overviewChanged, this, &LayerColumns::followSmoothing);
}

bool LayerColumns::applies(int column) const
{
    if (!m_document.isOpen())
        return true;
    const Session& session = m_document.session();
    const auto hasOperator = [&](LayerId layer) { return !session.dump().infoOf(layer).opType.empty(); };
    switch (column) {
    case Column::Order: return !m_table.rootIsDecorated();
    case Column::Operator: return std::ranges::any_of(session.graph().layers(), hasOperator);
    case Column::Alpha: return m_anySmoothed;
    case Column::Error: return m_document.forecast().isAvailable();
    case Column::HeldOutSqnr:
    case Column::HeldOutClipped: return session.heldOut() != nullptr;
    case Column::Harm: return !session.attachments().sensitivity().empty();
    case Column::Work: return session.dump().kernelRecords.macs > 0;
    default: return true;
    }
}

int LayerColumns::wantedNameWidth() const
{
    constexpr size_t sampled = 100;
    const QFontMetrics metrics = m_table.fontMetrics();
    const int letter = metrics.averageCharWidth();
    std::vector<int> widths{0};
    for (const LayerId layer : idsBelow<LayerId>(std::min(m_document.calibration().layerCount(), sampled)))
        widths.push_back(metrics.horizontalAdvance(m_document.shortNameOf(layer)));
    std::ranges::sort(widths);
    // A few long names may be elided, but no short one. A tree shows only their ends.
    const int most = (m_table.rootIsDecorated() ? 22 : 32) * letter;
    return std::min(std::max(widths[widths.size() * 3 / 4], std::min(widths.back(), 16 * letter)), most) +
           2 * letter;
}

void LayerColumns::arrange()
{
    const std::map<int, QString> samples{
        {Column::Order, QString::number(m_document.calibration().layerCount())},
        {Column::Operator, "Transpose"},
        {Column::Outline, "0000000"},
        {Column::Method, m_table.rootIsDecorated() ? "4 quantized " : "output-mse"},
        {Column::Alpha, "0.55"},
        {Column::Error, "00.00%?"},
        {Column::Sqnr, "exact"},
        {Column::HeldOutSqnr, "exact"},
        {Column::HeldOutClipped, "<0.0001%"},
        {Column::Harm, "(<0.001%)"},
        {Column::Work, "<0.1%"},
        {Column::Mark, "▲"}};
    m_widths.clear();
    for (const auto& [column, sample] : samples) {
        m_table.setColumnHidden(column, !applies(column));
        if (applies(column)) {
            fitColumn(&m_table, column, sample);
            m_widths[column] = m_table.columnWidth(column);
        }
    }
    m_nameWidth = wantedNameWidth();
    fit();
}

int LayerColumns::missingWidth() const
{
    int total = m_nameWidth + m_table.verticalScrollBar()->sizeHint().width() + 2 * m_table.frameWidth();
    for (const auto& [column, width] : m_widths)
        total += !m_asked.contains(column) || m_asked.at(column) ? width : 0;
    return total - m_table.width();
}

int LayerColumns::sparedWidth() const
{
    int spared = 0;
    for (const int column : {Column::Order, Column::Outline})
        spared += m_widths.contains(column) && !m_asked.contains(column) ? m_widths.at(column) : 0;
    return spared;
}

void LayerColumns::fit()
{
    int missing = missingWidth();
    for (const int column : dispensable) {
        if (!m_widths.contains(column) || m_asked.contains(column))
            continue;
        m_table.setColumnHidden(column, missing > 0);
        missing -= missing > 0 ? m_widths[column] : 0;
    }
    for (const auto& [column, isAsked] : m_asked)
        m_table.setColumnHidden(column, !isAsked || !m_widths.contains(column));
}

bool LayerColumns::eventFilter(QObject*, QEvent* event)
{
    if (event->type() == QEvent::Resize)
        fit();
    return false;
}

void LayerColumns::followSmoothing()
{
    const auto isSmoothed = [](const SharedResult& result) { return result && result->factors; };
    const bool any = m_document.isOpen() && m_document.dump().kernelRecords.axes &&
                     std::ranges::any_of(m_document.calibration().rows(), isSmoothed);
    if (std::exchange(m_anySmoothed, any) == any)
        return;
    arrange();
    if (any)
        emit roomWanted();
}

void LayerColumns::offerColumns(const QPoint& at)
{
    auto* menu = named(new QMenu(&m_table), tr("Columns"));
    menu->setAttribute(Qt::WA_DeleteOnClose);
    for (const auto& entry : m_widths) {
        const int column = entry.first;
        QAction* action = menu->addAction(m_table.model()->headerData(column, Qt::Horizontal).toString(), this,
                                          [this, column](bool on) {
                                              m_asked[column] = on;
                                              fit();
                                          });
        action->setCheckable(true);
        action->setChecked(!m_table.isColumnHidden(column));
    }
    menu->popup(m_table.header()->mapToGlobal(at));
}

} // namespace calibscope::ui
