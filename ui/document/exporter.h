#pragma once

#include "core/formats/formats.h"
#include "core/project/output.h"
#include "ui/document/document.h"

#include <QThreadPool>

namespace calibscope::ui {

/// Writes the document's outputs off the GUI thread. Those that need every layer wait until all are done.
class Exporter : public QObject {
    Q_OBJECT

public:
    explicit Exporter(Document& document);
    /// Gives up the summaries, and lets the other files finish.
    ~Exporter() override;

    void exportScales(const Path& file, const ScaleFormat& format, const std::string& option = {});
    void exportSummary(const Path& file);
    void exportReport(const Path& file);
    void exportImage(const Path& file, const QByteArray& bytes);

    bool isWaiting() const { return !m_waiting.empty(); }
    /// A summary may read the whole dump again, so it alone shows progress and can be cancelled.
    bool isSummarizing() const { return !m_summaries.empty(); }
    double summaryProgress() const;
    void cancelSummaries();

signals:
    void progressed();
    void written(const QString& message);
    void noticed(const calibscope::ui::Notice& notice);

private:
    struct Content {
        std::optional<std::string> text; ///< Unless the file is written already.
        std::string caveat;
        std::string advice;
    };
    struct Progress {
        std::stop_source stop;
        std::atomic<uint64_t> valuesRead = 0;
        std::atomic<uint64_t> valuesToRead = 0;
    };
    using Compose = std::function<Content(const Inputs&, const Plan&, const Results&, Progress&)>;

    struct Waiting {
        Path file;
        OutputKind kind;
        Compose compose;
    };

    void whenComplete(const Path& file, OutputKind kind, Compose compose);
    void advance();
    void abandon();
    void write(const Path& file, OutputKind kind, std::function<Content(Progress&)> compose);
    std::vector<Path> protectedFiles() const;

    Document& m_document;
    std::vector<Waiting> m_waiting;
    std::vector<std::shared_ptr<Progress>> m_summaries; ///< Running or queued, in order.
    QTimer m_ticker;
    QThreadPool m_writer; ///< One thread, so that files are written in order. Its destructor waits for them.
};

} // namespace calibscope::ui
