#pragma once

#include "ui/common/theme.h"
#include "ui/jobs/python_lane.h"
#include "ui/workbench/model_requests.h"

#include <QDialog>

class QCheckBox;
class QComboBox;
class QFormLayout;
class QLineEdit;
class QTreeView;

namespace calibscope::ui {

class Card;
class PathsField;
class TextLabel;
class TextTableModel;

/// Asks for a model's inputs, and has Python check them against it before any long work.
class ModelDialog : public QDialog {
    Q_OBJECT

public:
    /// It opens itself. Without a dump in `proposed` it asks for no capture, only for the open dump's model.
    ModelDialog(QWidget* parent, const CaptureOrder& proposed,
                const std::function<void(const CaptureOrder&)>& take);

private:
    QWidget* makeImageRow(const ModelSource& model);
    void addCaptureRows();
    /// Throws UsageError for what was typed.
    CaptureOrder order() const;
    void startOver();
    void check();
    void display(const ModelCheck& check, const QStringList& warnings);
    void say(Severity severity, const QString& text);

    PathsField* m_model;
    PathsField* m_inputs;
    PathsField* m_heldOut;
    PathsField* m_quantized;
    PathsField* m_dump = nullptr;
    QLineEdit* m_size = nullptr;
    QLineEdit* m_mean = nullptr;
    QLineEdit* m_deviation = nullptr;
    QComboBox* m_target = nullptr;
    QCheckBox* m_importance = nullptr;
    QWidget* m_imageRow;
    TextTableModel* m_takes;
    QTreeView* m_table;
    QFormLayout* m_form;
    Card* m_verdict;
    TextLabel* m_verdictText;
    QPushButton* m_choosePython;
    QPushButton* m_accept = nullptr;
    ModelCheck m_checked;
    CaptureOrder m_proposed;
    QTimer m_typing;
    PythonLane m_python;
};

} // namespace calibscope::ui
