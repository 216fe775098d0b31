#pragma once

#include "ui/workbench/opener.h"

#include <deque>

namespace calibscope::ui {

/// Reads the files that go with the open dump, in the background and in the order of asking. They are matched to
/// the dump, so they wait for a reload. If a file cannot be read, the document stays as it was.
class Attacher : public QObject {
    Q_OBJECT

public:
    Attacher(Document& document, const Opener& opener, Notices& notices);

    /// `title` names the undo step.
    void attach(const QString& title, const std::function<void(AttachedFiles&)>& change);
    /// Likewise, and the step also goes back to that plan.
    void restore(const QString& title, const std::function<void(AttachedFiles&)>& change, const Plan& plan,
                 uint64_t formerSampleCount);
    /// With no paths it takes the held-out dump away.
    void setHeldOut(std::vector<Path> paths);
    void cancel();
    bool isBusy() const { return !m_waiting.empty(); }

signals:
    void busyChanged();

private:
    /// Runs in a job, and returns what to do with its result on the GUI thread.
    using Read = std::function<std::function<void()>(const Session&, const std::stop_token&)>;

    struct Request {
        std::vector<Path> dump; ///< The inputs that it is meant for.
        Read read;
    };

    void enqueue(Read read);
    void advance();
    void dropFirst();
    void offerImport(const Proposer::ImportPointer& file, const Scheme& formerScheme);

    Document& m_document;
    const Opener& m_opener;
    Notices& m_notices;
    std::deque<Request> m_waiting; ///< The first may be running.
    JobLane m_lane;
};

} // namespace calibscope::ui
