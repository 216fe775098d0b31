#include "ui/window/menus.h"

#include "core/report/presentation.h"
#include "ui/common/text.h"
#include "ui/common/theme.h"
#include "ui/dialogs/method_options.h"
#include "ui/dialogs/prompts.h"
#include "ui/window/attach_actions.h"
#include "ui/window/file_actions.h"
#include "ui/window/places.h"

#include <QActionGroup>
#include <QMenu>
#include <QSettings>

namespace calibscope::ui {
namespace {

/// Fills the menu afresh each time that it is about to show.
void fillOnShow(QMenu* menu, const std::function<void()>& fill)
{
    QObject::connect(menu, &QMenu::aboutToShow, menu, [=] {
        qDeleteAll(menu->findChildren<QMenu*>(Qt::FindDirectChildrenOnly));
        menu->clear();
        fill();
    });
}

void addMethodSwitches(QMenu* menu, Document& document)
{
    std::map<std::string, QMenu*> bySource{{"", menu}};
    const auto addSwitch = [&](const std::string& source, const std::string& id, const std::string& description) {
        QMenu*& home = bySource[source];
        if (!home && bySource.size() == 2)
            menu->addSeparator();
        if (!home)
            home = menu->addMenu(menuText(shown(source)));
        home->setToolTipsVisible(true);
        QAction* action = home->addAction(menuText(shown(id)), &document, [&document, id](bool on) {
            document.editPlan((on ? QMenu::tr("Show %1") : QMenu::tr("Hide %1")).arg(shown(id)),
                              [&](Plan& plan) { plan.setCompared(id, on); });
        });
        action->setCheckable(true);
        action->setChecked(std::ranges::count(document.plan().compared, id, methodId) > 0);
        action->setToolTip(plainTip(shown(description)));
    };
    for (const auto& method : document.methods().all())
        addSwitch(method->source, method->id, method->description);
    for (const auto& file : document.session().proposers().imports)
        addSwitch("Imported", file->id, file->description);
}

void askWiden(QWidget* parent, Workbench& bench)
{
    const Session& session = bench.document.session();
    const size_t measured = byHarm(session.attachments().sensitivity(), session.graph(), session.units()).size();
    if (measured == 0) {
        return bench.notices.post(
            {"widen",
             session.predicts()
                 ? QMenu::tr("That needs measured sensitivity. The Mixed precision view does the same from the "
                             "predicted error.")
                 : QMenu::tr(
                       "That needs each layer's sensitivity. Measure it with “python -m calibscope sensitivity”, "
                       "and load the result with File > Load sensitivity."),
             Severity::Hint});
    }
    const Fallback fallback = session.plan().fallback();
    QString question =
        fallback.toFloat
            ? QMenu::tr("How many of the %1 measured layers stay float? Type a count, or a share such as 10%.")
                  .arg(measured)
            : QMenu::tr("How many of the %1 measured layers get 16 bits? Type a count, or a share such as 10%.")
                  .arg(measured);
    if (!fallback.costOf16Bits.empty())
        question += '\n' + shown(fallback.costOf16Bits) + '.';
    askText(parent, question, QString::number(std::max<size_t>(measured / 10, 1)),
            [&bench, fallback](const std::string& amount) {
                LayerNames names;
                bench.document.edit(QMenu::tr("Mixed precision by sensitivity"), [&](PlanEditor& editor) {
                    const Sensitivity& sensitivity = bench.document.session().attachments().sensitivity();
                    names = editor.graph().namesOf(widenMostHarmful(editor, sensitivity, amount));
                });
                const QString widened = shown(fallbackText(fallback, names, 8)) + '.';
                bench.notices.post(
                    {"widen", names.empty() ? QMenu::tr("No layers were changed.") : widened, Severity::Hint});
            });
}

} // namespace

void fillMethodsMenu(QMenu* menu, Document& document, AttachActions& attachments)
{
    fillOnShow(menu, [menu, &document, &attachments] {
        addMethodSwitches(menu, document);
        menu->addSeparator();
        menu->addAction(QMenu::tr("Options…"), &document,
                        [menu, &document] { editMethodOptions(menu->parentWidget(), document); });
        menu->addAction(QMenu::tr("Load plugin…"), &attachments, &AttachActions::askPlugin);
    });
}

void fillLayerMenu(QMenu* menu, Workbench& bench)
{
    Document& document = bench.document;
    const auto addEdit = [&document](QMenu* to, const QString& title, const QString& step,
                                     const std::function<void(PlanEditor&, Layers)>& change) {
        return to->addAction(title, &document, [=, &document] {
            document.edit(step, [&](PlanEditor& editor) { change(editor, document.focus().selected()); });
        });
    };
    QMenu* methods = menu->addMenu(QMenu::tr("Use &method"));
    fillOnShow(methods, [=, &document] {
        for (const std::string& label : document.plan().compared) {
            addEdit(methods, menuText(shown(label)), QMenu::tr("Choose %1").arg(shown(label)),
                    [label](PlanEditor& editor, Layers layers) { editor.choose(layers, label); });
        }
    });
    addEdit(menu, QMenu::tr("Keep &float"), QMenu::tr("Keep float"),
            [](PlanEditor& editor, Layers layers) { editor.changeScheme(layers, {.type = keptFloat}); });
    menu->addAction(QMenu::tr("Mixed &precision by sensitivity…"), &document,
                    [menu, &bench] { askWiden(menu->parentWidget(), bench); });
    addEdit(menu, QMenu::tr("&Reset to the document's choices"), QMenu::tr("Reset layers"), &PlanEditor::reset);
    menu->addSeparator();
    QAction* group =
        addEdit(menu, QMenu::tr("&Share one scale"), QMenu::tr("Share one scale"), &PlanEditor::group);
    group->setShortcut(Qt::CTRL | Qt::Key_G);
    addEdit(menu, QMenu::tr("Stop s&haring"), QMenu::tr("Stop sharing"), &PlanEditor::ungroup)
        ->setShortcut(Qt::CTRL | Qt::SHIFT | Qt::Key_G);
    QObject::connect(&document.focus(), &Focus::selectionChanged, group,
                     [group, &document] { group->setEnabled(document.focus().selected().size() > 1); });
    menu->addSeparator();
    menu->addAction(QMenu::tr("Measure e&xactly"), Qt::CTRL | Qt::Key_M, &document.focus(),
                    &Focus::measureExactly);
}

void fillUnloadMenu(QMenu* menu, Workbench& bench)
{
    fillOnShow(menu, [menu, &bench] {
        const ProjectInputs& inputs = bench.document.session().inputs();
        Attacher* attacher = &bench.attacher;
        if (!inputs.heldOut.empty())
            menu->addAction(QMenu::tr("Held-out dump"), attacher, [=] { attacher->setHeldOut({}); });
        const auto offer = [&](const QString& title, auto AttachedFiles::*kind) {
            const auto unload = [=](AttachedFiles& files) { (files.*kind).clear(); };
            if (!(inputs.attached.*kind).empty())
                menu->addAction(title, attacher,
                                [=] { attacher->attach(QMenu::tr("Unload %1").arg(title.toLower()), unload); });
        };
        offer(QMenu::tr("Imported scales"), &AttachedFiles::imports);
        offer(QMenu::tr("Sensitivity"), &AttachedFiles::sensitivity);
        offer(QMenu::tr("Trace"), &AttachedFiles::trace);
        offer(QMenu::tr("Name map"), &AttachedFiles::nameMap);
        if (menu->isEmpty())
            menu->addAction(QMenu::tr("Nothing but the dump is loaded"))->setEnabled(false);
    });
}

void fillRecentMenu(QMenu* menu, FileActions& files)
{
    fillOnShow(menu, [menu, &files] {
        for (const QStringList& inputs : recentInputs())
            menu->addAction(menuText(titleOfInputs(inputs)), &files,
                            [&files, inputs] { files.open(toPaths(inputs)); });
        if (menu->isEmpty())
            menu->addAction(QMenu::tr("None yet"))->setEnabled(false);
    });
}

void fillAppearanceMenu(QMenu* menu)
{
    auto* choices = new QActionGroup(menu);
    const QStringList titles{QMenu::tr("As the system"), QMenu::tr("Light"), QMenu::tr("Dark")};
    for (int index = 0; index < titles.size(); ++index) {
        QAction* action = choices->addAction(menu->addAction(titles[index], menu, [index] {
            QSettings().setValue("appearance", index);
            applyAppearance(static_cast<Appearance>(index));
        }));
        action->setCheckable(true);
        action->setChecked(QSettings().value("appearance", 0).toInt() == index);
        if (action->isChecked())
            applyAppearance(static_cast<Appearance>(index));
    }
}

} // namespace calibscope::ui
