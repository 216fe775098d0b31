#include "ui/models/layer_filter.h"

#include "core/base/text.h"
#include "core/system/glob.h"
#include "ui/models/layer_model.h"

namespace calibscope::ui {

LayerFilter::LayerFilter(QAbstractItemModel* layers, QObject* parent) : QSortFilterProxyModel(parent)
{
    setSortRole(LayerModel::sortRole);
    setDynamicSortFilter(false);
    // Connected first, so that the keys are there when the base class sorts the new rows.
    connect(layers, &QAbstractItemModel::modelReset, this, [this] { m_keys = keysOf(sortColumn()); });
    connect(layers, &QAbstractItemModel::dataChanged, this,
            [this](const QModelIndex& first, const QModelIndex& last) {
                m_firstChanged = std::min(m_firstChanged, first.row());
                m_lastChanged = std::max(m_lastChanged, last.row());
            });
    setSourceModel(layers);
}

void LayerFilter::setPattern(const QString& pattern)
{
    m_pattern = pattern.toLower().toStdString();
    invalidateRowsFilter();
    if (sortColumn() >= 0)
        sort(sortColumn(), sortOrder());
}

LayerFilter::Key LayerFilter::keyOf(int row, int column) const
{
    const QVariant value = sourceModel()->index(row, column).data(sortRole());
    return value.typeId() == QMetaType::QString ? Key{0, value.toString().toStdString()} : Key{value.toDouble()};
}

std::vector<LayerFilter::Key> LayerFilter::keysOf(int column) const
{
    std::vector<Key> keys(column < 0 ? 0 : static_cast<size_t>(sourceModel()->rowCount()));
    for (int row = 0; Key & key : keys)
        key = keyOf(row++, column);
    return keys;
}

void LayerFilter::sort(int column, Qt::SortOrder order)
{
    m_keys = keysOf(column);
    QSortFilterProxyModel::sort(column, order);
}

void LayerFilter::resort()
{
    const int last = std::min(std::exchange(m_lastChanged, -1), static_cast<int>(m_keys.size()) - 1);
    bool moves = false;
    for (int row = std::exchange(m_firstChanged, INT_MAX); row <= last; ++row) {
        Key& key = m_keys[static_cast<size_t>(row)];
        const Key before = std::exchange(key, keyOf(row, sortColumn()));
        moves = moves || key != before;
    }
    if (moves)
        QSortFilterProxyModel::sort(sortColumn(), sortOrder());
}

bool LayerFilter::filterAcceptsRow(int row, const QModelIndex& parent) const
{
    if (m_pattern.empty())
        return true;
    const std::string name =
        sourceModel()->index(row, LayerModel::Name, parent).data(sortRole()).toString().toLower().toStdString();
    return name.find(m_pattern) != std::string::npos || globMatches(m_pattern, name);
}

bool LayerFilter::lessThan(const QModelIndex& left, const QModelIndex& right) const
{
    const Key& a = m_keys[static_cast<size_t>(left.row())];
    const Key& b = m_keys[static_cast<size_t>(right.row())];
    return a.number != b.number ? a.number < b.number : naturalLess(a.text, b.text);
}

} // namespace calibscope::ui
