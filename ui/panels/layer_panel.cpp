#include "ui/panels/layer_panel.h"

#include "ui/common/widgets.h"
#include "ui/document/document.h"
#include "ui/models/layer_filter.h"
#include "ui/models/layer_model.h"
#include "ui/panels/outline_delegate.h"

#include <QApplication>
#include <QBoxLayout>
#include <QClipboard>
#include <QHeaderView>
#include <QLineEdit>
#include <QMenu>
#include <QScrollBar>
#include <QTreeView>

namespace calibscope::ui {

LayerPanel::LayerPanel(Document& document)
    : m_document(document),
      m_model(new LayerModel(document, this)),
      m_filter(new LayerFilter(m_model, this)),
      m_pattern(
          named(new QLineEdit, tr("Layer filter"), tr("Part of a name, or a pattern such as layer3.*.conv?"))),
      m_table(makeTable(tr("Layers"), m_filter, LayerModel::Name))
{
    m_pattern->setPlaceholderText(tr("Filter layers…"));
    m_pattern->setClearButtonEnabled(true);
    m_table->setSelectionMode(QAbstractItemView::ExtendedSelection);
    m_table->setAlternatingRowColors(true);
    m_table->setItemDelegate(new OutlineDelegate(document.calibration(), this));
    m_table->header()->setSortIndicator(-1, Qt::AscendingOrder);
    m_table->setSortingEnabled(true);
    m_table->setColumnWidth(LayerModel::Outline, 56);
    fitColumn(m_table, LayerModel::Method, "output-mse*");
    fitColumn(m_table, LayerModel::Error, "≈0.000%");
    fitColumn(m_table, LayerModel::Sqnr, "exact");
    fitColumn(m_table, LayerModel::HeldOutSqnr, "exact");
    fitColumn(m_table, LayerModel::HeldOutClipped, "<0.0001%");
    fitColumn(m_table, LayerModel::Harm, "(<0.001%)");
    fitColumn(m_table, LayerModel::Alpha, "0.55");
    fitColumn(m_table, LayerModel::Work, "<0.1%");
    fitColumn(m_table, LayerModel::Mark, "▲");

    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(6, 6, 0, 0);
    layout->addWidget(m_pattern);
    layout->addWidget(m_table);
    setFocusProxy(m_table);

    connect(m_pattern, &QLineEdit::textChanged, m_filter, &LayerFilter::setPattern);
    connect(m_pattern, &QLineEdit::returnPressed, this, &LayerPanel::selectAll);
    connect(m_table->selectionModel(), &QItemSelectionModel::currentRowChanged, this,
            [this](const QModelIndex& row) {
                if (row.isValid() && m_document.isOpen())
                    m_document.focus().setLayer(static_cast<LayerId>(m_filter->mapToSource(row).row()));
            });
    connect(m_table->selectionModel(), &QItemSelectionModel::selectionChanged, this,
            [this] { m_document.focus().setSelected(selectedLayers()); });
    connect(&document.focus(), &Focus::layerChanged, this, &LayerPanel::followFocus);
    connect(&document.calibration(), &Calibration::overviewChanged, m_filter, &LayerFilter::resort);
    connect(&document.calibration(), &Calibration::overviewChanged, this, &LayerPanel::showAlphaIfAny);
    // Which marks are quiet depends on the whole model's error.
    connect(&document.calibration(), &Calibration::overviewChanged, m_table->viewport(),
            qOverload<>(&QWidget::update));
    connect(&document, &Document::attachmentsChanged, this, &LayerPanel::showColumns);
    // Only the rows in view are asked whether they are outdated, and a quick edit is over before that shows.
    const Calibration* calibration = &document.calibration();
    connect(calibration, &Calibration::progressed, this, [this, calibration] {
        if (calibration->pendingCount() || !calibration->isBusy())
            m_table->viewport()->update();
    });
}

std::vector<LayerId> LayerPanel::selectedLayers() const
{
    std::vector<LayerId> layers;
    for (const QItemSelectionRange& range : m_table->selectionModel()->selection()) {
        for (int row = range.top(); row <= range.bottom() && range.left() == 0; ++row)
            layers.push_back(static_cast<LayerId>(m_filter->mapToSource(m_filter->index(row, 0)).row()));
    }
    return layers;
}

void LayerPanel::followFocus()
{
    const auto layer = m_document.focus().layer();
    if (!layer)
        return;
    const QModelIndex source = m_model->index(static_cast<int>(*layer), LayerModel::Name);
    if (m_filter->mapToSource(m_table->currentIndex()).row() == source.row())
        return;
    if (!m_filter->mapFromSource(source).isValid())
        m_pattern->clear();
    m_table->selectionModel()->setCurrentIndex(m_filter->mapFromSource(source),
                                               QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
}

void LayerPanel::showColumns()
{
    const bool heldOut = m_document.isOpen() && m_document.session().heldOut() != nullptr;
    m_table->setColumnHidden(LayerModel::HeldOutSqnr, !heldOut);
    m_table->setColumnHidden(LayerModel::HeldOutClipped, !heldOut);
    const bool harm = m_document.isOpen() && !m_document.session().attachments().sensitivity().empty();
    m_table->setColumnHidden(LayerModel::Harm, !harm);
    m_table->setColumnHidden(LayerModel::Error, !m_document.forecast().isAvailable());
    m_table->setColumnHidden(LayerModel::Work, !m_document.isOpen() || m_document.dump().kernelRecords.macs == 0);
    m_table->setColumnHidden(LayerModel::Outline, heldOut || harm);
    fitColumn(m_table, LayerModel::Order, QString::number(m_model->rowCount()));
}

void LayerPanel::showAlphaIfAny()
{
    const auto isSmoothed = [](const SharedResult& result) { return result && result->factors; };
    const bool any = m_document.isOpen() && m_document.dump().kernelRecords.axes &&
                     std::ranges::any_of(m_document.calibration().rows(), isSmoothed);
    const bool isNew = any && m_table->isColumnHidden(LayerModel::Alpha);
    m_table->setColumnHidden(LayerModel::Alpha, !any);
    if (isNew)
        emit columnAdded();
}

void LayerPanel::step(int rows)
{
    const QModelIndex next = m_filter->index(m_table->currentIndex().row() + rows, LayerModel::Name);
    if (next.isValid())
        m_table->selectionModel()->setCurrentIndex(next, QItemSelectionModel::ClearAndSelect |
                                                             QItemSelectionModel::Rows);
}

int LayerPanel::wantedWidth() const
{
    constexpr int sampled = 100;
    std::vector<int> widths{0};
    for (int row = 0; row < std::min(m_model->rowCount(), sampled); ++row)
        widths.push_back(fontMetrics().horizontalAdvance(m_model->index(row, LayerModel::Name).data().toString()));
    std::ranges::sort(widths);
    // A few long names may be elided, but no short one.
    const int letter = fontMetrics().averageCharWidth();
    int total = std::max(widths[widths.size() * 3 / 4], std::min(widths.back(), 16 * letter)) + 2 * letter;
    for (int column = 0; column < LayerModel::ColumnCount; ++column)
        total += column == LayerModel::Name ? 0 : m_table->columnWidth(column);
    return total + layout()->contentsMargins().left() + m_table->verticalScrollBar()->sizeHint().width();
}

void LayerPanel::giveNamesPriority()
{
    if (!m_table->isColumnHidden(LayerModel::Work))
        m_table->hideColumn(LayerModel::Outline);
}

void LayerPanel::startFiltering()
{
    m_pattern->setFocus();
    m_pattern->selectAll();
}

void LayerPanel::selectAll()
{
    if (!m_table->currentIndex().isValid())
        step(1);
    m_table->selectAll();
    m_table->setFocus();
}

void LayerPanel::copyRows()
{
    QApplication::clipboard()->setText(m_model->rowsAsText(selectedLayers()));
}

void LayerPanel::setContextMenu(QMenu* menu)
{
    m_table->setContextMenuPolicy(Qt::CustomContextMenu);
    connect(m_table, &QWidget::customContextMenuRequested, menu,
            [this, menu](const QPoint& at) { menu->popup(m_table->viewport()->mapToGlobal(at)); });
}

} // namespace calibscope::ui
