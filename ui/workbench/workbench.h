#pragma once

#include "ui/workbench/attacher.h"
#include "ui/workbench/exporter.h"
#include "ui/workbench/model_runner.h"
#include "ui/workbench/plugin_loader.h"
#include "ui/workbench/recovery.h"
#include "ui/workbench/watcher.h"

namespace calibscope::ui {

/// A document, and all that moves it from and to the disk. It has no widget.
struct Workbench {
    Workbench();

    bool isLoading() const { return opener.isBusy() || attacher.isBusy(); }
    /// Stops all long work.
    void cancel();

    enum class Conflict { Refuse, Overwrite };
    /// Whether `file` is the project's own, and somebody else has changed it since it was opened or saved.
    bool conflictsWith(const Path& file) const;
    /// Returns false, after a notice, if it could not be written.
    bool save(const Path& file, Conflict conflict = Conflict::Refuse);

    Notices notices;
    Document document;
    Opener opener{document, notices};
    Attacher attacher{document, opener, notices};
    Runs runs{document};
    ModelRunner runner{document, opener, attacher, runs, notices};
    PluginLoader plugins{document, notices};
    Watcher watcher{document};
    Exporter exporter{document, notices};
    Recovery recovery{document, notices};
};

} // namespace calibscope::ui
