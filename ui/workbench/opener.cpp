#include "ui/workbench/opener.h"

#include "ui/common/text.h"

namespace calibscope::ui {
namespace {

/// The table holds most results anyway. The rest of that budget makes undo instant.
constexpr CacheBudget cacheBudget{.summaries = 160 << 20, .proposals = 64 << 20, .results = 96 << 20};

} // namespace

std::vector<Path> absolutePaths(std::vector<Path> paths)
{
    for (Path& path : paths) {
        std::error_code ignored;
        path = std::filesystem::absolute(path, ignored);
    }
    return paths;
}

Opener::Opener(Document& document, Notices& notices) : m_document(document), m_notices(notices)
{
    connect(&m_lane, &JobLane::failed, this, [this](const QString& message) {
        m_notices.post({"error", message});
    });
    connect(&m_lane, &JobLane::busyChanged, this, &Opener::busyChanged);
}

void Opener::open(std::vector<Path> paths, const ReadOptions& reading)
{
    start({.project = {{absolutePaths(std::move(paths)), {}, reading}}, .consentedTo = m_document.plan()});
}

void Opener::openUnsaved(Project project, ProjectFile file, std::function<void()> then,
                         const std::optional<Plan>& consentedTo)
{
    start({Opening::Unsaved, std::move(project), std::move(file), std::move(then),
           consentedTo.value_or(m_document.plan())});
}

void Opener::reopen(const ReadOptions& reading)
{
    Project project{m_document.session().inputs()};
    project.reading = reading;
    start({Opening::Again, std::move(project)});
}

void Opener::close()
{
    cancel();
    m_document.close();
}

void Opener::start(Opening opening)
{
    m_lane.start(
        [this, opening = std::move(opening), methods = m_document.methods()](const JobLane::Job& job) mutable {
            if (opening.kind == Opening::Fresh && namesProjectFile(opening.project.inputs)) {
                // In this order, a change in between is taken for a later one, and is not lost.
                opening.file = ProjectFile::at(opening.project.inputs[0]);
                opening.project = loadProject(opening.file.path);
            }
            try {
                job.post([this, opening, session = Session(opening.project, methods, cacheBudget, job.stop)] {
                    finish(opening, session);
                });
            } catch (const Error& error) {
                const bool holdsWork = !opening.file.path.empty() || opening.kind == Opening::Unsaved;
                if (error.cause() != Cause::MissingFile || !holdsWork)
                    throw;
                job.post([this, opening, message = shown(error.what())] {
                    emit dumpMissing(opening.project, opening.file, message);
                });
            }
        });
}

void Opener::finish(const Opening& opening, const Session& session)
{
    opening.kind == Opening::Again ? finishReopening(opening, session) : finishOpening(opening, session);
}

void Opener::finishOpening(Opening opening, const Session& session)
{
    if (!hasConsent(opening)) {
        return askConsent(
            tr("You have made unsaved changes while %1 was being opened.").arg(shown(session.dump().title())),
            std::move(opening), session);
    }
    // A plugin may have been loaded meanwhile.
    Session current = session.withMethods(m_document.methods());
    if (opening.kind == Opening::Fresh && opening.file.path.empty()) {
        compareWhatApplies(opening.project.plan, current.dump());
        compareCustomMethods(opening.project.plan, m_document.methods());
        current = current.adopting(opening.project.plan, 0);
    }
    m_document.open(std::move(current), opening.file,
                    opening.kind == Opening::Fresh ? std::optional(opening.project) : std::nullopt);
    if (opening.then)
        opening.then();
}

void Opener::finishReopening(Opening opening, const Session& session)
{
    // The user may have gone on editing meanwhile, and undo may have changed the attachments.
    const Session& former = m_document.session();
    ProjectInputs wanted = former.inputs();
    wanted.reading = opening.project.reading;
    if (wanted != session.inputs()) {
        opening.project = {wanted};
        return start(std::move(opening));
    }
    Session current = session.withMethods(m_document.methods()).adopting(former.plan(), former.dump().sampleCount);
    if (current.plan() == former.plan() || hasConsent(opening))
        return m_document.reopen(std::move(current));
    askConsent(
        tr("Not all of your unsaved choices would carry over. %1").arg(shown(current.adaptation()->message)),
        std::move(opening), session);
}

bool Opener::hasConsent(const Opening& opening) const
{
    return !m_document.isModified() || opening.consentedTo == m_document.plan();
}

void Opener::askConsent(const QString& question, Opening opening, const Session& session)
{
    opening.consentedTo = m_document.plan();
    const auto goOn = [this, opening, session] {
        cancel();
        finish(opening, session);
    };
    m_notices.post({"consent", question, Severity::Warning, {{tr("Go on without them"), goOn}}});
}

} // namespace calibscope::ui
