#include "ui/document/document.h"

#include "core/formats/import.h"
#include "core/plan/import_schemes.h"
#include "core/system/environment.h"
#include "ui/common/text.h"

#include <future>

namespace calibscope::ui {
namespace {

void compareImports(Plan& plan, const AttachedFiles& before, const AttachedFiles& after)
{
    const std::vector<std::string> earlier = importIds(before.imports);
    const std::vector<std::string> now = importIds(after.imports);
    for (const std::string& id : earlier) {
        if (std::ranges::count(now, id) == 0)
            plan.forget(id);
    }
    for (const std::string& id : now) {
        if (std::ranges::count(earlier, id) == 0)
            plan.setCompared(id, true);
    }
}

/// Whether a plan for one fits the other.
bool hasSameLayers(const Session& before, const Session& after)
{
    const auto identity = [](const Layer& layer) {
        return std::tuple(std::string_view(layer.info.name), std::string_view(layer.info.scaleFrom),
                          layer.info.kernel.role, layer.failure.has_value());
    };
    return before.dump().sampleCount == after.dump().sampleCount &&
           std::ranges::equal(before.dump().layers, after.dump().layers, {}, identity, identity);
}

/// Its threads fill every core, and must give way to the GUI thread.
std::shared_ptr<WorkerPool> makeBackgroundPool()
{
    const auto make = [] {
        lowerThreadPriority();
        return std::make_shared<WorkerPool>();
    };
    return std::async(std::launch::async, make).get();
}

} // namespace

void compareCustomMethods(Plan& plan, const MethodRegistry& methods)
{
    for (const auto& method : methods.all()) {
        if (method->isCustom)
            plan.setCompared(method->id, true);
    }
}

/// Swaps the plan, and the attachments too if it changed those.
class Document::Step : public QUndoCommand {
public:
    struct State {
        std::shared_ptr<const Plan> plan;
        std::optional<Attachments> attachments;
    };

    Step(Document& document, const QString& title, State after, QString mergeKey = {})
        : QUndoCommand(menuText(title)),
          m_document(document),
          m_before{document.session().sharedPlan()},
          m_after(std::move(after)),
          m_mergeKey(std::move(mergeKey))
    {
        if (m_after.attachments)
            m_before.attachments = document.session().attachments();
    }

    void undo() override
    {
        restore(m_before);
        emit m_document.dropped({});
    }

    void redo() override { restore(m_after); }
    int id() const override { return m_mergeKey.isEmpty() ? -1 : 1; }

    bool mergeWith(const QUndoCommand* other) override
    {
        const auto* next = static_cast<const Step*>(other);
        if (next->m_mergeKey == m_mergeKey)
            m_after = next->m_after;
        return next->m_mergeKey == m_mergeKey;
    }

private:
    void restore(const State& state)
    {
        const Session session = m_document.session().withPlan(state.plan);
        if (!state.attachments)
            return m_document.setSession(session);
        // A file that has changed since is read again, or an export would differ from that of the saved project.
        m_document.setSession(session.with(
            state.attachments->with(state.attachments->files(), session.dump(), Attachments::IfUnreadable::Warn)));
    }

    Document& m_document;
    State m_before;
    State m_after;
    QString m_mergeKey;
};

Document::Document() : m_pool(makeBackgroundPool()) {}

Document::~Document() = default;

const Plan& Document::plan() const
{
    static const Plan byDefault;
    return isOpen() ? m_session->plan() : byDefault;
}

QString Document::shortNameOf(LayerId layer) const
{
    return shown(m_names.of(layer));
}

bool Document::isModified() const
{
    return isOpen() && (!m_saved || m_session->inputs() != *m_saved || plan() != m_saved->plan ||
                        dump().sampleCount != m_saved->sampleCount);
}

void Document::open(Session session, ProjectFile file, std::optional<Project> asSaved)
{
    m_undoStack.clear();
    m_file = std::move(file);
    m_saved = std::move(asSaved);
    if (m_saved && !session.adaptation())
        m_saved->sampleCount = session.dump().sampleCount;
    replaceDump(std::move(session), "");
}

void Document::reopen(Session session)
{
    // Earlier steps could name layers or samples that are gone.
    if (session.adaptation() || !hasSameLayers(*m_session, session))
        m_undoStack.clear();
    if (m_saved && !session.adaptation())
        m_saved->sampleCount = session.dump().sampleCount;
    replaceDump(std::move(session), m_focus.layerName());
}

void Document::close()
{
    m_undoStack.clear();
    m_file = {};
    m_saved.reset();
    replaceDump(std::nullopt, "");
}

void Document::replaceDump(std::optional<Session> session, const std::string& layerName)
{
    // Views let go of the old dump before there is a new one.
    const std::optional<Session> former = std::exchange(m_session, std::nullopt);
    m_focus.restart("");
    m_calibration.restart();

    m_session = std::move(session);
    m_names = m_session ? ShortNames(m_session->graph()) : ShortNames();
    m_calibration.restart();
    m_focus.restart(layerName);
    emit opened();
    emit attachmentsChanged();
    emit changed();
}

void Document::markSaved(ProjectFile file)
{
    m_file = std::move(file);
    m_saved = m_session->project();
    emit saved();
}

void Document::cancel()
{
    m_focus.cancel();
    m_calibration.cancel();
    m_alternatives.cancel();
}

void Document::resume()
{
    m_alternatives.cancel();
    m_calibration.update();
    m_focus.update();
}

void Document::edit(const QString& title, const std::function<void(PlanEditor&)>& change, const QString& mergeKey)
{
    if (!isOpen())
        return;
    Losses losses;
    const auto after = std::make_shared<const Plan>(m_session->planAfter(change, &losses));
    if (m_session->needsDumpFor(*after)) {
        emit refused(shown(needsDumpText("That") + '.'));
        // The control that asked for it goes back.
        emit changed();
    } else if (*after != plan()) {
        m_undoStack.push(new Step(*this, title, {after}, mergeKey));
        if (!losses.empty())
            emit dropped(shown(lossesText(losses)));
    }
}

void Document::editPlan(const QString& title, const std::function<void(Plan&)>& change)
{
    edit(title, [&](PlanEditor& editor) { change(editor.plan()); });
}

void Document::setManualRange(Range range, const QString& mergeKey)
{
    const QString name = shortNameOf(*m_focus.layer());
    edit(
        tr("Set the range of %1").arg(name),
        [&](PlanEditor& editor) { setRange(editor, m_focus.current(), range); },
        mergeKey.isEmpty() ? mergeKey : mergeKey + name);
    m_focus.preview(std::nullopt);
}

const LayerResult* Document::freshResult(LayerId layer) const
{
    if (m_focus.layer() == layer && m_focus.detail() && !m_focus.isOutdated())
        return &m_focus.detail()->result;
    return m_calibration.isFresh(layer) ? m_calibration.result(layer) : nullptr;
}

void Document::setRange(PlanEditor& editor, Layers layers, Range range) const
{
    editor.setRange(layers, range);
    for (const LayerId layer : layers) {
        const LayerResult* result = dump().infoOf(layer).kernel.hasWeights ? freshResult(layer) : nullptr;
        const auto* goal = result ? std::get_if<SmoothingGoal>(&result->request.slice.smoothing) : nullptr;
        if (!goal || goal->recipe.smoothing.mode != Smoothing::Auto)
            continue;
        const std::optional<double> alpha = result->factors.alpha;
        editor.changeRecipe({&layer, 1}, {.smoothing = alpha ? Smoothing{Smoothing::Fixed, *alpha} : Smoothing{}});
    }
}

void Document::setExcluded(uint64_t sample, bool excluded)
{
    editPlan((excluded ? tr("Exclude sample %1") : tr("Include sample %1")).arg(sample), [&](Plan& plan) {
        if (excluded)
            plan.selection.excludedSamples.insert(sample);
        else
            plan.selection.excludedSamples.erase(sample);
    });
}

void Document::attach(const QString& title, const Attachments& attachments)
{
    if (attachments == m_session->attachments())
        return;
    const auto after = std::make_shared<Plan>(plan());
    compareImports(*after, m_session->attachments().files(), attachments.files());
    const bool isUnchosen = after->scheme == Scheme{} && !after->target && after->layers.empty();
    if (const auto imports = attachments.imports();
        isUnchosen && imports.size() == 1 && m_session->proposers().imports.empty()) {
        *after = m_session->with(attachments).withPlan(after).planAfter([&](PlanEditor& editor) {
            adoptSchemesOf(*imports[0], editor);
        });
    }
    m_undoStack.push(new Step(*this, title, {after, attachments}));
}

void Document::restore(const QString& title, const Attachments& attachments, Plan earlier,
                       uint64_t formerSampleCount)
{
    earlier.compared = plan().compared;
    compareImports(earlier, m_session->attachments().files(), attachments.files());
    const Session restored = m_session->with(attachments).adopting(std::move(earlier), formerSampleCount);
    m_undoStack.push(new Step(*this, title, {restored.sharedPlan(), attachments}));
    if (restored.adaptation())
        emit dropped(shown(restored.adaptation()->message));
}

void Document::setModel(ModelSource model)
{
    setSession(m_session->with(std::move(model)));
}

void Document::setHeldOut(HeldOut heldOut)
{
    setSession(m_session->with(std::move(heldOut)));
}

void Document::addMethods(const std::vector<Method>& methods)
{
    for (const Method& method : methods)
        m_methods.add(method);
    if (isOpen())
        setSession(m_session->withMethods(m_methods));
    editPlan(tr("Compare custom methods"), [&](Plan& plan) { compareCustomMethods(plan, m_methods); });
}

void Document::setSession(Session session)
{
    const bool reattached = session.attachments() != m_session->attachments() ||
                            session.inputs() != m_session->inputs() || session.heldOut() != m_session->heldOut();
    m_session = std::move(session);
    resume();
    if (reattached)
        emit attachmentsChanged();
    emit changed();
}

} // namespace calibscope::ui
