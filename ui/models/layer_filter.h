#pragma once

#include <QSortFilterProxyModel>

namespace calibscope::ui {

/// Sorts names naturally, and filters them by a part of the name or by a pattern such as "layer3.*.conv?".
class LayerFilter : public QSortFilterProxyModel {
public:
    LayerFilter(QAbstractItemModel* layers, QObject* parent);

    void setPattern(const QString& pattern);

protected:
    bool filterAcceptsRow(int row, const QModelIndex& parent) const override;
    bool lessThan(const QModelIndex& left, const QModelIndex& right) const override;

private:
    std::string m_pattern;
};

} // namespace calibscope::ui
