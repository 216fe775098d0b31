#include "ui/panels/recipe_editor.h"

#include "core/base/text.h"
#include "ui/common/text.h"
#include "ui/common/widgets.h"
#include "ui/dialogs/prompts.h"

#include <QCheckBox>
#include <QComboBox>
#include <QGridLayout>

namespace calibscope::ui {
namespace {

constexpr int autoRow = 1;

} // namespace

RecipeEditor::RecipeEditor(const QString& owner, Qt::Orientation orientation)
    : m_smoothingLabel(new QLabel(tr("Smoothing"))),
      m_smoothing(named(new QComboBox, tr("%1 smoothing").arg(owner),
                        tr("Moves the imbalance between channels into the weights; a higher alpha moves more"))),
      m_weightsLabel(new QLabel(tr("Weights"))),
      m_weights(named(new QComboBox, tr("%1 weights").arg(owner),
                      tr("int8 cannot overflow on x86 without VNNI; int8-full uses the whole range"))),
      m_biasCorrection(named(new QCheckBox(tr("Bias correction")), tr("%1 bias correction").arg(owner),
                             tr("Cancels the mean error that rounding the weights causes")))
{
    m_smoothing->addItem(tr("off"), "off");
    m_smoothing->addItem(tr("auto"), "auto");
    for (const char* alpha : {"0.3", "0.4", "0.5", "0.6", "0.7", "0.8", "0.9"})
        m_smoothing->addItem(tr("alpha %1").arg(alpha), alpha);
    m_smoothing->addItem(tr("other…"));
    m_smoothing->setMaxVisibleItems(m_smoothing->count() + 1);
    for (const WeightType type : weightTypes)
        m_weights->addItem(shown(nameOf(type)));

    auto* layout = new QGridLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->addWidget(m_smoothingLabel, 0, 0);
    if (orientation == Qt::Horizontal) {
        m_weightsLabel->setIndent(10);
        for (int column = 1; QWidget * control : std::array<QWidget*, 3>{m_smoothing, m_weightsLabel, m_weights})
            layout->addWidget(control, 0, column++);
        layout->setColumnMinimumWidth(4, 10);
        layout->addWidget(m_biasCorrection, 0, 5);
    } else {
        layout->addWidget(m_smoothing, 0, 1, 1, 2);
        layout->addWidget(m_weightsLabel, 1, 0);
        layout->addWidget(m_weights, 1, 1);
        layout->addWidget(m_biasCorrection, 1, 2);
        layout->setColumnStretch(1, 1);
    }

    connect(m_smoothing, &QComboBox::activated, this, &RecipeEditor::takeSmoothing);
    connect(m_weights, &QComboBox::activated, this,
            [this](int row) { emit edited({.weights = weightTypes[static_cast<size_t>(row)]}); });
    connect(m_biasCorrection, &QCheckBox::clicked, this, [this](bool on) { emit edited({.biasCorrection = on}); });
}

void RecipeEditor::display(const RecipeChange& parts, const QString& autoResult)
{
    m_parts = parts;
    m_autoResult = autoResult;
    m_smoothingLabel->setVisible(parts.smoothing.has_value());
    m_smoothing->setVisible(parts.smoothing.has_value());
    m_weightsLabel->setVisible(parts.weights.has_value());
    m_weights->setVisible(parts.weights.has_value());
    m_biasCorrection->setVisible(parts.biasCorrection.has_value());
    setVisible(parts != RecipeChange{});

    const Recipe recipe = parts.appliedTo({});
    showSmoothing(recipe.smoothing, autoResult);
    m_weights->setCurrentText(shown(nameOf(recipe.weights)));
    m_biasCorrection->setChecked(recipe.biasCorrection);
}

void RecipeEditor::showSmoothing(Smoothing smoothing, const QString& autoResult)
{
    m_smoothing->setItemText(autoRow, autoResult.isEmpty() ? tr("auto") : tr("auto: %1").arg(autoResult));
    const QString name = shown(nameOf(smoothing));
    if (m_smoothing->findData(name) < 0)
        m_smoothing->insertItem(m_smoothing->count() - 1, tr("alpha %1").arg(name), name);
    m_smoothing->setCurrentIndex(m_smoothing->findData(name));
}

void RecipeEditor::takeSmoothing()
{
    const auto take = [this](const std::string& text) {
        emit edited({.smoothing = parseSmoothing(trimmed(text))});
    };
    if (const QVariant name = m_smoothing->currentData(); name.isValid())
        return take(name.toString().toStdString());
    // The question may be cancelled.
    showSmoothing(m_parts.smoothing.value_or(Smoothing{}), m_autoResult);
    askText(this, tr("Alpha, from 0 to 1:"), "0.5", take);
}

} // namespace calibscope::ui
