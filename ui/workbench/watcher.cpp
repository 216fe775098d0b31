#include "ui/workbench/watcher.h"

#include "ui/common/text.h"

namespace calibscope::ui {

Watcher::Watcher(Document& document) : m_document(document)
{
    m_timer.setInterval(1000);
    connect(&m_timer, &QTimer::timeout, this, &Watcher::poll);
    connect(&document, &Document::saved, this, &Watcher::startAfresh);
    connect(&document, &Document::opened, this, &Watcher::startAfresh);
    connect(&document, &Document::attachmentsChanged, this, [this] {
        m_lane.cancel();
        m_dumpReported = false;
    });
}

void Watcher::startAfresh()
{
    m_lane.cancel();
    m_projectStamp.reset();
    m_reportedDigest.clear();
    m_document.isOpen() ? m_timer.start() : m_timer.stop();
}

void Watcher::poll()
{
    if (m_lane.isBusy())
        return;
    m_lane.start([this, session = m_document.session(), project = m_document.file(), known = m_projectStamp,
                  watchesDump = !m_dumpReported](const JobLane::Job& job) {
        if (const auto stamp = stampOf(project.path); stamp && stamp != known) {
            job.post([this, stamp, saved = project.digest, digest = ProjectFile::at(project.path).digest] {
                m_projectStamp = stamp;
                if (!digest.isEmpty() && std::exchange(m_reportedDigest, digest) != digest && digest != saved)
                    emit projectChanged();
            });
        }
        for (const Activations* opened : {&session.activations(), session.heldOut()}) {
            if (watchesDump && opened && opened->dump().changedOnDisk()) {
                return job.post([this, title = shown(opened->dump().title())] {
                    m_dumpReported = true;
                    emit dumpChanged(title);
                });
            }
        }
    });
}

} // namespace calibscope::ui
