#pragma once

#include <QSortFilterProxyModel>

namespace calibscope::ui {

/// Sorts names naturally, and filters them by a part of the name or by a pattern such as "layer3.*.conv?".
/// Rows do not move when their data changes, which during a scan it does all the time: see `resort`.
class LayerFilter : public QSortFilterProxyModel {
public:
    LayerFilter(QAbstractItemModel* layers, QObject* parent);

    void setPattern(const QString& pattern);
    void sort(int column, Qt::SortOrder order) override;
    /// Brings the order up to date.
    void resort();

protected:
    bool filterAcceptsRow(int row, const QModelIndex& parent) const override;
    bool lessThan(const QModelIndex& left, const QModelIndex& right) const override;

private:
    /// One of the two is used, as the column has it.
    struct Key {
        double number = 0;
        std::string text;

        bool operator==(const Key&) const = default;
    };

    Key keyOf(int row, int column) const;
    std::vector<Key> keysOf(int column) const;

    std::string m_pattern;
    std::vector<Key> m_keys; ///< By source row. Asking the model at each comparison would take ten times as long.
    int m_firstChanged = INT_MAX; ///< The source rows whose keys `resort` must look at again.
    int m_lastChanged = -1;
};

} // namespace calibscope::ui
