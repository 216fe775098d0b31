#pragma once

#include "ui/document/inputs.h"
#include "ui/document/project_file.h"

namespace calibscope::ui {

/// A project on its way to becoming the document.
struct Opening {
    enum Kind { Fresh, Unsaved, Reopened };

    Kind kind = Fresh;
    Project project; ///< If `Fresh`, its inputs may be one project file, which `read` puts in its place.
    ProjectFile file;
    std::function<void()> then;
    std::shared_ptr<const Source> source;
    std::shared_ptr<const Source> heldOut;
    std::shared_ptr<const SideData> side = std::make_shared<SideData>();
    std::string missing; ///< Why there is no `source`: the dump of saved work has moved.
    std::string heldOutError;
    Plan consentedTo; ///< The choices that the user has agreed to lose.

    /// The part that runs in a job: opens whatever is not open yet. `attached` is what the document has now.
    /// Throws Error and Cancelled.
    void read(const SideFiles& attached, const std::stop_token& stop);
};

} // namespace calibscope::ui
