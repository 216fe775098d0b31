#pragma once

#include "core/tensors/dump.h"
#include "ui/jobs/job_lane.h"

#include <QDialog>

class QCheckBox;
class QComboBox;

namespace calibscope::ui {

class TextLabel;
class TextTableModel;

/// Sets how dumps are read, and previews the layers, and what is skipped, as each setting changes.
class ReadingDialog : public QDialog {
    Q_OBJECT

public:
    /// Opens at once, and deletes itself.
    ReadingDialog(QWidget* parent, std::vector<Path> inputs, const ReadOptions& options,
                  const std::function<void(const ReadOptions&)>& take);

private:
    ReadOptions options() const;
    void preview();

    std::vector<Path> m_inputs;
    QComboBox* m_batchLevel;
    QComboBox* m_layerAxis;
    QComboBox* m_channelAxis;
    QComboBox* m_tokenAxis;
    QComboBox* m_readAs;
    QCheckBox* m_dropFill;
    TextTableModel* m_rows;
    TextLabel* m_outcome;
    JobLane m_lane;
};

} // namespace calibscope::ui
