#include "ui/workbench/attacher.h"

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
            m_document.attach(title, attachments);
            if (addsImport)
                offerImport(attachments.imports().back()->id);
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

void Attacher::offerImport(const std::string& id)
{
    const auto use = [this, id] {
        m_document.editPlan(tr("Apply %1 to all layers").arg(shown(id)),
                            [&](Plan& plan) { plan.chooseForAll(id); });
        m_notices.withdraw("imported");
    };
    m_notices.post(
        {"imported",
         tr("%1 is now a candidate. The table and the findings are about the chosen one.").arg(shown(id)),
         Severity::Hint,
         {{tr("Use it in all layers"), use}}});
}

} // namespace calibscope::ui
