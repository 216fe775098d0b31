#include "ui/dialogs/method_options.h"

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "ui/common/text.h"
#include "ui/common/widgets.h"
#include "ui/dialogs/prompts.h"
#include "ui/document/document.h"

#include <QDialog>
#include <QFormLayout>
#include <QLineEdit>
#include <QScrollArea>

namespace calibscope::ui {
namespace {

struct MethodFields {
    BoundMethod bound;
    std::vector<QLineEdit*> fields; ///< One for each option.
};

/// Leaves out what is at its default.
std::string labelFrom(const MethodFields& entry)
{
    const Method& method = *entry.bound.method;
    std::vector<std::string> settings;
    for (size_t i = 0; i < method.options.size(); ++i) {
        std::string text = entry.fields[i]->text().trimmed().toStdString();
        if (parseTypedNumber(text))
            std::ranges::replace(text, ',', '.');
        const bool isObvious = i == 0 && methodId(method.id).starts_with(method.options[i].name);
        if (!text.empty() && text != method.options[i].defaultText)
            settings.push_back(isObvious ? text : method.options[i].name + "=" + text);
    }
    return settings.empty() ? method.id : method.id + ":" + join(settings, ",");
}

} // namespace

void editMethodOptions(QWidget* parent, Document& document)
{
    const MethodRegistry registry = document.methods();
    auto* content = new QWidget;
    auto* form = new QFormLayout(content);
    std::vector<MethodFields> entries;
    for (const std::string& label : document.plan().compared) {
        const auto method = registry.find(methodId(label));
        if (!method || method->options.empty())
            continue;
        MethodFields entry{registry.bind(method->id)};
        try {
            entry.bound = registry.bind(label);
        } catch (const UsageError&) {
            // A label that was spoilt by hand starts again from the defaults.
            entry.bound.label = label;
        }
        form->addRow(new TextLabel(TextLabel::Heading, shown(method->id)));
        for (const OptionSpec& option : method->options) {
            auto* field =
                named(new QLineEdit, shown(method->id + " " + option.name), plainTip(shown(option.help)));
            field->setPlaceholderText(option.defaultText.empty() ? QObject::tr("automatic")
                                                                 : shown(option.defaultText));
            if (entry.bound.options.has(option.name))
                field->setText(shown(entry.bound.options.texts().at(option.name)));
            form->addRow(shown(option.name), entry.fields.emplace_back(field));
        }
        entries.push_back(std::move(entry));
    }

    auto* dialog = new QDialog(parent);
    dialog->setWindowTitle(QObject::tr("Method options"));
    auto* scroller = new QScrollArea;
    scroller->setWidget(content);
    scroller->setWidgetResizable(true);
    scroller->setFrameShape(QFrame::NoFrame);
    (new QVBoxLayout(dialog))->addWidget(scroller);
    dialog->setMinimumWidth(380);
    openDialog(dialog, [&document, registry, entries] {
        document.editPlan(QObject::tr("Change method options"), [&](Plan& plan) {
            for (const MethodFields& entry : entries)
                plan.relabel(entry.bound.label, registry.bind(labelFrom(entry)).label);
        });
    });
}

} // namespace calibscope::ui
