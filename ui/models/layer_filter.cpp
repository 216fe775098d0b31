#include "ui/models/layer_filter.h"

#include "core/base/text.h"
#include "ui/models/layer_model.h"

namespace calibscope::ui {

LayerFilter::LayerFilter(QAbstractItemModel* layers, QObject* parent) : QSortFilterProxyModel(parent)
{
    setSortRole(LayerModel::sortRole);
    setSourceModel(layers);
}

void LayerFilter::setPattern(const QString& pattern)
{
    m_pattern = pattern.toLower().toStdString();
    invalidateRowsFilter();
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
    if (left.column() != LayerModel::Name)
        return QSortFilterProxyModel::lessThan(left, right);
    return naturalLess(left.data(sortRole()).toString().toStdString(),
                       right.data(sortRole()).toString().toStdString());
}

} // namespace calibscope::ui
