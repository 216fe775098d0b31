#pragma once

#include "ui/document/document.h"
#include "ui/workbench/notices.h"

namespace calibscope::ui {

/// Opens sessions in the background. If that fails, the document stays as it was, and no unsaved choice is dropped
/// without the user's consent.
class Opener : public QObject {
    Q_OBJECT

public:
    Opener(Document& document, Notices& notices);

    /// Dumps, folders, or one project file.
    void open(std::vector<Path> paths, const ReadOptions& reading = {});
    /// Opens a project that differs from what `file`, if any, holds: a recovered one, or one whose dump moved.
    /// `consentedTo` is the plan that the user agreed to lose, if that was some time ago.
    void openUnsaved(Project project, ProjectFile file, std::function<void()> then = {},
                     const std::optional<Plan>& consentedTo = {});
    /// Reads the files again with these settings, and keeps the choices that still apply.
    void reopen(const ReadOptions& reading);
    void reload() { reopen(m_document.session().inputs().reading); }
    void close();
    void cancel() { m_lane.cancel(); }
    bool isBusy() const { return m_lane.isBusy(); }

signals:
    void busyChanged();
    /// A project's dump is not where the project says.
    void dumpMissing(const calibscope::Project& project, const calibscope::ui::ProjectFile& file,
                     const QString& message);

private:
    struct Opening {
        enum Kind { Fresh, Unsaved, Again };

        Kind kind = Fresh;
        Project project; ///< If `Fresh`, its inputs may be one project file, which the job puts in its place.
        ProjectFile file;
        std::function<void()> then;
        std::optional<Plan> consentedTo; ///< The choices that the user has agreed to lose.
    };

    void start(Opening opening);
    void finish(const Opening& opening, const Session& session);
    void finishOpening(Opening opening, const Session& session);
    void finishReopening(Opening opening, const Session& session);
    bool hasConsent(const Opening& opening) const;
    void askConsent(const QString& question, Opening opening, const Session& session);

    Document& m_document;
    Notices& m_notices;
    JobLane m_lane;
};

std::vector<Path> absolutePaths(std::vector<Path> paths);

} // namespace calibscope::ui
