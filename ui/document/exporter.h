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

    void exportScales(const Path& file, const ScaleFormat& format, const std::string& option = {});
    void exportSummary(const Path& file);
    void exportReport(const Path& file);
    void exportBytes(const Path& file, const QByteArray& bytes);

    bool isWaiting() const { return !m_waiting.empty(); }

signals:
    void written(const QString& message);
    void noticed(const calibscope::ui::Notice& notice);

private:
    struct Content {
        std::optional<std::string> text; ///< Unless the file is written already.
        std::string caveat;
        std::string advice;
    };
    using Compose = std::function<Content(const Inputs&, const Plan&, const Results&)>;

    struct Waiting {
        Path file;
        OutputKind kind;
        Compose compose;
    };

    void whenComplete(const Path& file, OutputKind kind, Compose compose);
    void advance();
    void abandon();
    void write(const Path& file, OutputKind kind, std::function<Content()> compose);

    Document& m_document;
    std::vector<Waiting> m_waiting;
    QThreadPool m_writer; ///< One thread, so that files are written in order. Its destructor lets them finish.
};

} // namespace calibscope::ui
