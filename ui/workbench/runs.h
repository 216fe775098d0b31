#pragma once

#include "ui/document/document.h"
#include "ui/workbench/model_requests.h"

namespace calibscope::ui {

/// A quantized model that was built or imported, with its figures.
struct Run {
    /// What it was built from.
    struct Origin {
        Plan plan;
        AttachedFiles attached;
        ReadOptions reading;
        std::vector<FileStamp> dump;
        uint64_t sampleCount = 0;
        std::vector<Proposer> chosen; ///< A plugin or an import may be loaded again, with other numbers.

        static Origin of(const Session& session);
    };

    QString title;
    QString choices; ///< The plan in a line.
    Path file;
    std::optional<Origin> origin; ///< Empty for somebody else's model.
    std::optional<ModelError> predicted;
    Measurement measured;
    ModelSource source; ///< What it was measured against, and on.
};

/// The runs on the open model, and which of them and of its inputs the views show. They are not saved.
class Runs : public QObject {
    Q_OBJECT

public:
    explicit Runs(Document& document);

    const std::vector<Run>& all() const { return m_runs; }
    /// It becomes the selected one, and replaces an earlier run of its file.
    void add(Run run);

    /// Null while there is none.
    const Run* selected() const { return m_runs.empty() ? nullptr : &m_runs[m_selected]; }
    void select(size_t run);
    /// The latest that measured the plan as it is now, or else the latest of our own. Null without any.
    const Run* mostRelevant() const;
    /// Whether the plan, the dump or the inputs have changed since, in a way that would give other figures.
    bool isOutdated(const Run& run) const;

    /// Into the selected run's inputs.
    std::optional<size_t> pickedInput() const { return m_pickedInput; }
    void pickInput(std::optional<size_t> input);

signals:
    /// Also follows each change of the document, which may outdate them.
    void changed();
    /// Another dump or model is open, or none, so the runs are gone.
    void subjectChanged();

private:
    Document& m_document;
    std::vector<Run> m_runs;
    size_t m_selected = 0;
    std::optional<size_t> m_pickedInput;
    std::pair<std::vector<Path>, Path> m_subject; ///< The dump and the model that they belong to.
};

} // namespace calibscope::ui
