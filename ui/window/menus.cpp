#include "ui/window/menus.h"

#include "core/base/text.h"
#include "ui/common/text.h"
#include "ui/common/theme.h"
#include "ui/dialogs/method_options.h"
#include "ui/dialogs/prompts.h"
#include "ui/window/file_actions.h"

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
    for (const auto& method : document.inputs().methods.all()) {
        QMenu*& home = bySource[method->source];
        if (!home && bySource.size() == 2)
            menu->addSeparator();
        if (!home)
            home = menu->addMenu(menuText(shown(method->source)));
        home->setToolTipsVisible(true);
        QAction* action =
            home->addAction(menuText(shown(method->id)), &document, [&document, id = method->id](bool on) {
                document.edit((on ? QMenu::tr("Show %1") : QMenu::tr("Hide %1")).arg(shown(id)),
                              [&](Plan& plan) { plan.setCompared(id, on); });
            });
        action->setCheckable(true);
        action->setChecked(std::ranges::count(document.plan().compared, method->id, methodId) > 0);
        action->setToolTip(plainTip(shown(method->description)));
    }
}

void askWiden(QWidget* parent, Document& document)
{
    const auto measured = byHarm(document.inputs().side->sensitivity, document.dump(), document.plan()).size();
    if (measured == 0) {
        emit document.noticed(
            {"widen",
             QMenu::tr("That needs each layer's harm. Measure it with “python -m calibscope sensitivity”, and "
                       "load the result with File > Load sensitivity."),
             Severity::Hint});
        return;
    }
    const QString question =
        QMenu::tr("How many of the %1 measured layers get 16 bits? A share such as 10% will do.").arg(measured);
    askText(parent, question, QString::number(std::max<size_t>(measured / 10, 1)),
            [&document](const std::string& amount) {
                LayerNames names;
                document.edit(QMenu::tr("Widen the most harmful layers"), [&](Plan& plan) {
                    names = widenMostHarmful(plan, document.inputs().side->sensitivity, document.dump(), amount);
                });
                const QString widened = QMenu::tr("Widened to 16 bits: %1.").arg(shown(listOfNames(names, 8)));
                emit document.noticed(
                    {"widen", names.empty() ? QMenu::tr("That comes to no layer.") : widened, Severity::Hint});
            });
}

} // namespace

void fillMethodsMenu(QMenu* menu, Document& document, FileActions& files)
{
    fillOnShow(menu, [menu, &document, &files] {
        addMethodSwitches(menu, document);
        menu->addSeparator();
        menu->addAction(QMenu::tr("Options…"), &document,
                        [menu, &document] { editMethodOptions(menu->parentWidget(), document); });
        menu->addAction(QMenu::tr("Load plugin…"), &files, &FileActions::askPlugin);
    });
}

void fillLayerMenu(QMenu* menu, Document& document)
{
    const auto addEdit = [&document](QMenu* to, const QString& title, const QString& step,
                                     const std::function<void(Plan&, const LayerNames&)>& change) {
        return to->addAction(title, &document, [=, &document] {
            document.edit(step, [&](Plan& plan) { change(plan, document.focus().selectedNames()); });
        });
    };
    QMenu* methods = menu->addMenu(QMenu::tr("Use &method"));
    fillOnShow(methods, [=, &document] {
        for (const std::string& label : document.plan().compared) {
            addEdit(methods, menuText(shown(label)), QMenu::tr("Choose %1").arg(shown(label)),
                    [label](Plan& plan, const LayerNames& names) { plan.choose(names, label); });
        }
    });
    addEdit(menu, QMenu::tr("Keep &float"), QMenu::tr("Keep float"), [](Plan& plan, const LayerNames& names) {
        plan.setScheme(names, [](const Scheme& scheme) { return withType(scheme, keptFloat); });
    });
    menu->addAction(QMenu::tr("&Widen the most harmful layers…"), &document,
                    [menu, &document] { askWiden(menu->parentWidget(), document); });
    addEdit(menu, QMenu::tr("&Reset to the document's choices"), QMenu::tr("Reset layers"),
            [](Plan& plan, const LayerNames& names) { plan.edit(names, [](LayerPlan& layer) { layer = {}; }); });
    menu->addSeparator();
    QAction* group = addEdit(menu, QMenu::tr("&Share one scale"), QMenu::tr("Share one scale"), &Plan::regroup);
    group->setShortcut(Qt::CTRL | Qt::Key_G);
    addEdit(menu, QMenu::tr("Stop s&haring"), QMenu::tr("Stop sharing"), &Plan::ungroup)
        ->setShortcut(Qt::CTRL | Qt::SHIFT | Qt::Key_G);
    QObject::connect(&document.focus(), &Focus::selectionChanged, group,
                     [group, &document] { group->setEnabled(document.focus().selectedNames().size() > 1); });
    menu->addSeparator();
    menu->addAction(QMenu::tr("Measure e&xactly"), Qt::CTRL | Qt::Key_M, &document.focus(),
                    &Focus::measureExactly);
}

void fillUnloadMenu(QMenu* menu, Document& document)
{
    fillOnShow(menu, [menu, &document] {
        const Project& project = document.project();
        if (!project.heldOut.empty())
            menu->addAction(QMenu::tr("Held-out dump"), &document,
                            [&document] { document.reopen(document.project().reading, {}); });
        const auto offer = [&](const QString& title, const SideFiles& without) {
            if (without != project.side)
                menu->addAction(title, &document, [&document, without] { document.attach(without); });
        };
        const auto& [imports, sensitivity, nameMap] = project.side;
        offer(QMenu::tr("Imported scales"), {{}, sensitivity, nameMap});
        offer(QMenu::tr("Sensitivity"), {imports, {}, nameMap});
        offer(QMenu::tr("Name map"), {imports, sensitivity, {}});
        if (menu->isEmpty())
            menu->addAction(QMenu::tr("Nothing but the dump is loaded"))->setEnabled(false);
    });
}

void fillRecentMenu(QMenu* menu, FileActions& files)
{
    fillOnShow(menu, [menu, &files] {
        for (const QStringList& inputs : FileActions::recentInputs())
            menu->addAction(menuText(FileActions::titleOf(inputs)), &files,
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
