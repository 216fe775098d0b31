#include "ui/workbench/attacher.h"

#include "core/plan/import_schemes.h"
#include "ui/common/text.h"

namespace calibscope::ui {

Attacher::Attacher(Document& document, const Opener& opener, Notices& notices)
    : m_document(document), m_opener(opener), m_notices(notices)
{
    connect(&m_lane, &JobLane::failed, this, [this](const QString& message) {
        m_notices.post({"error", message});
        dropFirst();
    });
    connect(&opener, &Opener::busyChanged, this, &Attacher::advance);
    connect(&document, &Document::attachmentsChanged, this, [this] {
        m_notices.withdraw("imported");
        // A request that is running has read the session as it was.
        advance();
    });
}

void Attacher::attach(const QString& title, const std::function<void(AttachedFiles&)>& change)
{
    enqueue([this, title, change](const Session& session, const std::stop_token&) {
        AttachedFiles files = session.inputs().attached;
        change(files);
        const bool addsImport = files.imports.size() > session.inputs().attached.imports.size();
        return [this, title, addsImport, attachments = session.readAttachments(files)] {
            const Scheme formerScheme = m_document.plan().scheme;
            m_document.attach(title, attachments);
            if (addsImport)
                offerImport(attachments.imports().back(), formerScheme);
        };
    });
}

void Attacher::restore(const QString& title, const std::function<void(AttachedFiles&)>& change, const Plan& plan,
                       uint64_t formerSampleCount)
{
    enqueue([=, this](const Session& session, const std::stop_token&) {
        AttachedFiles files = session.inputs().attached;
        change(files);
        return [=, this, attachments = session.readAttachments(files)] {
            m_document.restore(title, attachments, plan, formerSampleCount);
        };
    });
}

void Attacher::setHeldOut(std::vector<Path> paths)
{
    enqueue([this, paths = absolutePaths(std::move(paths))](const Session& session, const std::stop_token& stop) {
        return [this, heldOut = session.openHeldOut(paths, stop)] { m_document.setHeldOut(heldOut); };
    });
}

void Attacher::cancel()
{
    m_waiting.clear();
    advance();
}

void Attacher::enqueue(Read read)
{
    m_waiting.push_back({m_document.session().inputs().inputs, std::move(read)});
    if (m_waiting.size() == 1)
        advance();
}

void Attacher::advance()
{
    m_lane.cancel();
    std::erase_if(m_waiting, [&](const Request& request) {
        return !m_document.isOpen() || request.dump != m_document.session().inputs().inputs;
    });
    emit busyChanged();
    if (m_waiting.empty() || m_opener.isBusy())
        return;
    m_lane.start([this, read = m_waiting.front().read, session = m_document.session()](const JobLane::Job& job) {
        job.post([this, apply = read(session, job.stop)] {
            m_waiting.pop_front();
            m_notices.withdraw("error");
            apply();
            advance();
        });
    });
}

void Attacher::dropFirst()
{
    m_waiting.pop_front();
    advance();
}

void Attacher::offerImport(const Proposer::ImportPointer& file, const Scheme& formerScheme)
{
    const QString id = shown(file->id);
    const auto adopt = [this, file](const QString& step, bool chooses) {
        m_document.edit(step, [&](PlanEditor& editor) {
            if (chooses)
                editor.plan().chooseForAll(file->id);
            else
                editor.plan().recipe.smoothing = {};
            adoptSchemesOf(*file, editor);
        });
        m_notices.withdraw("imported");
    };
    Notice notice{"imported",
                  tr("The scales in %1 are now a candidate for each layer; your choices stay.").arg(id),
                  Severity::Hint,
                  {{tr("Use it in all layers"), [=] { adopt(tr("Apply %1 to all layers").arg(id), true); }}}};
    const Scheme& scheme = m_document.plan().scheme;
    const bool smooths = m_document.plan().recipe.smoothing.isOn();
    if (const auto usual = usualSchemeOf(*file, scheme); usual && (*usual != scheme || smooths)) {
        notice.text += tr(" They are %1, and the other candidates %2%3.")
                           .arg(shown(describe(*usual)), shown(describe(scheme)),
                                smooths ? tr(" with smoothing") : QString());
        notice.actions.push_back(
            {tr("Compare in its scheme"), [=] { adopt(tr("Take the scheme of %1").arg(id), false); }});
    } else if (scheme != formerScheme) {
        notice.text += tr(" The scheme is now the file's, %1.").arg(shown(describe(scheme)));
    }
    m_notices.post(std::move(notice));
}

} // namespace calibscope::ui
