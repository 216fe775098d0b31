#pragma once

#include "core/quant/recipe.h"

#include <QWidget>

class QCheckBox;
class QComboBox;
class QLabel;

namespace calibscope::ui {

/// Smoothing, weights and bias correction, of the document or of some layers.
class RecipeEditor : public QWidget {
    Q_OBJECT

public:
    /// `owner` starts the accessible names of the controls.
    RecipeEditor(const QString& owner, Qt::Orientation orientation);

    /// The parts that are absent do not apply, and are hidden. `autoResult` says what Auto came to.
    void display(const RecipeChange& parts, const QString& autoResult = {});

signals:
    void edited(const calibscope::RecipeChange& change);

private:
    void showSmoothing(Smoothing smoothing, const QString& autoResult);
    void takeSmoothing();

    RecipeChange m_parts;
    QString m_autoResult;
    QLabel* m_smoothingLabel;
    QComboBox* m_smoothing;
    QLabel* m_weightsLabel;
    QComboBox* m_weights;
    QCheckBox* m_biasCorrection;
};

} // namespace calibscope::ui
