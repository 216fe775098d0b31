#include "ui/document/document.h"

#include "core/formats/import.h"
#include "core/methods/plugins/plugin.h"
#include "core/project/output.h"
#include "ui/common/text.h"
#include "ui/document/opening.h"

namespace calibscope::ui {
namespace {

std::vector<Path> absolutePaths(std::vector<Path> paths)
{
    for (Path& path : paths) {
        std::error_code ignored;
        path = std::filesystem::absolute(path, ignored);
    }
    return paths;
}

void compareCustomMethods(Plan& plan, const MethodRegistry& registry)
{
    for (const auto& method : registry.all()) {
        if (method->isCustom && !method->isTable)
            plan.setCompared(method->id, true);
    }
}

bool selectsOtherValues(const Plan& before, const Plan& after)
{
    const auto movesChannels = [&](const auto& entry) {
        return entry.second.channelAxis && entry.second.channelAxis != before.choicesFor(entry.first).channelAxis;
    };
    return !std::ranges::includes(before.selection.excludedSamples, after.selection.excludedSamples) ||
           (after.selection.ignoreMasks && !before.selection.ignoreMasks) ||
           std::ranges::any_of(after.layers, movesChannels);
}

} // namespace

class Document::PlanChange : public QUndoCommand {
public:
    PlanChange(Document& document, const QString& title, Plan after, QString mergeKey)
        : QUndoCommand(menuText(title)),
          m_document(document),
          m_before(document.plan()),
          m_after(std::move(after)),
          m_mergeKey(std::move(mergeKey))
    {}

    void undo() override { m_document.setPlan(m_before); }
    void redo() override { m_document.setPlan(m_after); }
    int id() const override { return m_mergeKey.isEmpty() ? -1 : 1; }

    bool mergeWith(const QUndoCommand* other) override
    {
        const auto* next = static_cast<const PlanChange*>(other);
        if (next->m_mergeKey == m_mergeKey)
            m_after = next->m_after;
        return next->m_mergeKey == m_mergeKey;
    }

private:
    Document& m_document;
    Plan m_before;
    Plan m_after;
    QString m_mergeKey;
};

Document::Document()
{
    const auto report = [this](const QString& message) { emit noticed({"error", message}); };
    connect(&m_opening, &JobLane::failed, this, report);
    connect(&m_pluginLoading, &JobLane::failed, this, [this](const QString& message) {
        emit noticed({.topic = "plugin", .text = message, .lasting = true});
    });
    connect(&m_calibration, &Calibration::failed, this, report);
    connect(&m_focus, &Focus::failed, this, report);
    connect(&m_opening, &JobLane::busyChanged, this, &Document::openingChanged);
    // Polling works on network file systems too, and survives a file's being replaced.
    m_watchTimer.setInterval(1000);
    connect(&m_watchTimer, &QTimer::timeout, this, &Document::watchFiles);
}

Document::~Document() = default;

std::vector<Path> Document::inputFiles() const
{
    std::vector<Path> files = m_plugins;
    std::ranges::copy(m_project.side.all(), std::back_inserter(files));
    for (const auto& source : {m_inputs.source, m_inputs.heldOut}) {
        if (source)
            std::ranges::copy(filesOf(source->dump()), std::back_inserter(files));
    }
    return files;
}

void Document::open(std::vector<Path> paths, const ReadOptions& reading)
{
    startOpening({Opening::Fresh, {absolutePaths(std::move(paths)), {}, reading}});
}

void Document::openUnsaved(Project project, ProjectFile file, std::function<void()> then)
{
    startOpening({Opening::Unsaved, std::move(project), std::move(file), std::move(then)});
}

void Document::reopen(const ReadOptions& reading, std::vector<Path> heldOut)
{
    startOpening({Opening::Reopened,
                  {m_project.inputs, absolutePaths(std::move(heldOut)), reading, {}, 0, m_project.side},
                  m_file});
}

void Document::attach(SideFiles files)
{
    const auto then = [this, before = m_project.side] { compareImports(before); };
    startOpening({Opening::Reopened,
                  {m_project.inputs, m_project.heldOut, m_project.reading, {}, 0, std::move(files)},
                  m_file,
                  then,
                  m_inputs.source,
                  m_inputs.heldOut});
}

void Document::compareImports(const SideFiles& before)
{
    const std::vector<std::string> earlier = importIds(before.imports);
    const std::vector<std::string> now = importIds(m_project.side.imports);
    edit(tr("Compare imported scales"), [&](Plan& plan) {
        for (const std::string& id : earlier) {
            if (std::ranges::count(now, id) == 0)
                plan.forget(id);
        }
        for (const std::string& id : now) {
            if (std::ranges::count(earlier, id) == 0)
                plan.setCompared(id, true);
        }
    });
    if (now.size() > earlier.size()) {
        const auto use = [this, id = now.back()] {
            edit(tr("Apply %1 to all layers").arg(shown(id)), [&](Plan& plan) { plan.chooseForAll(id); });
            emit noticed({"imported"});
        };
        emit noticed({"imported",
                      tr("%1 is now a candidate. The table and the findings are about the chosen one.")
                          .arg(shown(now.back())),
                      Severity::Hint,
                      {{tr("Use it in all layers"), use}}});
    }
    // Earlier steps could choose a file that is gone.
    if (now.size() < earlier.size())
        m_undoStack.clear();
}

void Document::startOpening(Opening opening)
{
    if (opening.kind != Opening::Reopened)
        opening.consentedTo = plan();
    m_opening.start(
        [this, opening = std::move(opening), attached = m_project.side](const JobLane::Job& job) mutable {
            opening.read(attached, job.stop);
            job.post([this, opening] {
                if (opening.source)
                    finishOpening(opening);
                else
                    emit dumpMissing(opening.project, opening.file, shown(opening.missing));
            });
        });
}

void Document::finishOpening(Opening opening)
{
    const bool reopened = opening.kind == Opening::Reopened;
    if (reopened && !opening.heldOutError.empty() && opening.project.heldOut != m_project.heldOut) {
        emit noticed({"error", shown(opening.heldOutError)});
        return;
    }
    Project& project = opening.project;
    if (reopened) {
        // The user may have gone on editing and saving meanwhile.
        project.plan = plan();
        project.sampleCount = m_project.sampleCount;
        opening.file = m_file;
    } else if (opening.kind == Opening::Fresh && opening.file.path.empty()) {
        compareCustomMethods(project.plan, m_inputs.methods);
    }
    const Project asStored = project;
    const auto adapted = project.adaptTo(opening.source->dump());
    if (isModified() && plan() != opening.consentedTo && (!reopened || project.plan != plan())) {
        const QString question =
            reopened ? tr("Not all of your unsaved choices would carry over. %1").arg(shown(adapted->message))
                     : tr("You have made unsaved changes while %1 was being opened.")
                           .arg(shown(opening.source->dump().title()));
        project = asStored;
        opening.consentedTo = plan();
        emit noticed({"consent", question, Severity::Warning, {{tr("Go on without them"), [this, opening] {
                                                                    finishOpening(opening);
                                                                }}}});
        return;
    }
    if (!reopened)
        m_saved = opening.kind == Opening::Fresh ? asStored : Project{};
    if (!adapted)
        m_saved.sampleCount = opening.project.sampleCount;
    // Earlier steps could name layers or samples that are gone.
    const auto nameOf = [](const Layer& layer) -> auto& { return layer.info.name; };
    if (!reopened || adapted || dump().sampleCount() != opening.project.sampleCount ||
        !std::ranges::equal(dump().layers, opening.source->dump().layers, {}, nameOf, nameOf))
        m_undoStack.clear();

    const std::string layerName = reopened ? m_focus.layerName() : "";
    setInputs(opening, layerName);
    if (opening.then)
        opening.then();
    if (adapted)
        emit noticed({"adapted", shown(adapted->message), Severity::Warning});
    if (!opening.heldOutError.empty())
        emit noticed({"error", tr("The held-out data is not shown. %1").arg(shown(opening.heldOutError))});
}

void Document::setInputs(Opening opening, const std::string& layerName)
{
    // Views let go of the old dump before there is a new one.
    m_inputs.source = nullptr;
    m_focus.restart("");
    m_calibration.restart();

    m_inputs.source = std::move(opening.source);
    m_inputs.heldOut = std::move(opening.heldOut);
    m_inputs.side = std::move(opening.side);
    m_inputs.methods.setTables(m_inputs.side->tables);
    m_project = std::move(opening.project);
    m_file = std::move(opening.file);
    m_watching.cancel();
    m_reportedDigest.clear();
    m_dumpChangeReported = false;
    isOpen() ? m_watchTimer.start() : m_watchTimer.stop();
    m_calibration.restart();
    m_focus.restart(layerName);
    emit opened();
    emit planChanged();
}

void Document::close()
{
    m_opening.cancel();
    m_undoStack.clear();
    setInputs({}, "");
}

void Document::cancel()
{
    m_opening.cancel();
    m_focus.cancel();
    m_calibration.cancel();
}

void Document::resume()
{
    m_calibration.update();
    m_focus.update();
}

bool Document::conflictsWith(const Path& file) const
{
    std::error_code ignored;
    return std::filesystem::equivalent(file, m_file.path, ignored) && m_file.changedOnDisk();
}

bool Document::save(const Path& file, Conflict conflict)
{
    try {
        const Path whole = absolutePaths({file})[0];
        if (conflict == Conflict::Refuse && conflictsWith(whole))
            throw Error(Cause::FileChanged, whole.string() + " has changed on disk, so it is not overwritten.");
        const std::string text = projectText(m_project, whole.parent_path());
        writeOutput(whole, OutputKind::Project, text, inputFiles());
        m_file = ProjectFile::holding(whole, text);
        m_watching.cancel();
        m_reportedDigest.clear();
    } catch (const Error& error) {
        emit noticed({"error", shown(error.what())});
        return false;
    }
    m_saved = m_project;
    emit saved();
    return true;
}

void Document::loadPlugins(const std::vector<Path>& files)
{
    m_pluginLoading.start([this, files](const JobLane::Job& job) {
        std::vector<Method> methods;
        for (const Path& file : files)
            std::ranges::move(loadPlugin(file, defaultPluginTimeout, job.stop), std::back_inserter(methods));
        // A name that is taken throws here, rather than on the GUI thread.
        for (MethodRegistry trial; const Method& method : methods)
            trial.add(method);
        job.post([this, files, methods] {
            m_plugins.insert(m_plugins.end(), files.begin(), files.end());
            addPluginMethods(methods);
        });
    });
}

void Document::addPluginMethods(const std::vector<Method>& methods)
{
    for (const Method& method : methods)
        m_inputs.methods.add(method);
    emit noticed({"plugin"});
    // Results from before hold an error, or an older version's answer, for these methods.
    m_calibration.restart();
    m_focus.restart(m_focus.layerName());
    edit(tr("Compare custom methods"), [&](Plan& plan) { compareCustomMethods(plan, m_inputs.methods); });
}

void Document::edit(const QString& title, const std::function<void(Plan&)>& change, const QString& mergeKey)
{
    Plan after = plan();
    change(after);
    if (isOpen() && m_inputs.source->stored() && selectsOtherValues(plan(), after)) {
        emit noticed({"summary", shown(needsDumpText("That") + '.'), Severity::Warning});
        emit planChanged();
    } else if (isOpen() && after != plan()) {
        m_undoStack.push(new PlanChange(*this, title, std::move(after), mergeKey));
    }
}

void Document::setManualRange(Range range, const QString& mergeKey)
{
    const std::string name = m_focus.layerName();
    const auto setRange = [&](LayerPlan& layer) {
        layer.method = manualLabel;
        layer.manual = range.withZero();
    };
    edit(
        tr("Set the range of %1").arg(shown(name)), [&](Plan& plan) { plan.edit({name}, setRange); },
        mergeKey.isEmpty() ? mergeKey : mergeKey + shown(name));
    m_focus.preview(std::nullopt);
}

void Document::setExcluded(uint64_t sample, bool excluded)
{
    edit((excluded ? tr("Exclude sample %1") : tr("Include sample %1")).arg(sample), [&](Plan& plan) {
        if (excluded)
            plan.selection.excludedSamples.insert(sample);
        else
            plan.selection.excludedSamples.erase(sample);
    });
}

void Document::setPlan(Plan plan)
{
    plan.owners = m_project.plan.owners;
    m_project.plan = std::move(plan);
    resume();
    emit planChanged();
}

void Document::watchFiles()
{
    if (m_watching.isBusy() || isOpening())
        return;
    const auto sources = m_dumpChangeReported ? std::vector<std::shared_ptr<const Source>>()
                                              : std::vector{m_inputs.source, m_inputs.heldOut};
    m_watching.start([this, sources, file = m_file](const JobLane::Job& job) {
        job.post([this, digest = ProjectFile::at(file.path).digest] {
            if (!digest.isEmpty() && std::exchange(m_reportedDigest, digest) != digest && digest != m_file.digest)
                emit fileChanged();
        });
        for (const auto& source : sources) {
            if (source && source->dump().changedOnDisk())
                return job.post([this, title = shown(source->dump().title())] { reportDumpChange(title); });
        }
    });
}

void Document::reportDumpChange(const QString& title)
{
    m_dumpChangeReported = true;
    emit noticed({"changed",
                  tr("%1 has changed on disk. Reloading keeps your choices.").arg(title),
                  Severity::Warning,
                  {{tr("Reload"), [this] { reload(); }}}});
}

} // namespace calibscope::ui
