#include "ui/document/exporter.h"

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/formats/export.h"
#include "core/project/summarize.h"
#include "core/report/report.h"
#include "ui/common/text.h"

#include <fmt/core.h>

namespace calibscope::ui {

Exporter::Exporter(Document& document) : m_document(document)
{
    m_writer.setMaxThreadCount(1);
    connect(&document.calibration(), &Calibration::progressed, this, &Exporter::advance);
    connect(&document.calibration(), &Calibration::aboutToReset, this, &Exporter::abandon);
    m_ticker.setInterval(80);
    connect(&m_ticker, &QTimer::timeout, this, &Exporter::progressed);
}

Exporter::~Exporter()
{
    cancelSummaries();
}

double Exporter::summaryProgress() const
{
    const uint64_t total = isSummarizing() ? m_summaries.front()->valuesToRead.load() : 0;
    return total == 0
               ? 0
               : std::min(1.0, static_cast<double>(m_summaries.front()->valuesRead) / static_cast<double>(total));
}

void Exporter::cancelSummaries()
{
    for (const auto& summary : m_summaries)
        summary->stop.request_stop();
}

void Exporter::exportScales(const Path& file, const ScaleFormat& format, const std::string& option)
{
    whenComplete(file, OutputKind::Export,
                 [&format, option](const Inputs& inputs, const Plan&, const Results& results, Progress&) {
                     const ScaleTable table = scaleTableOf(inputs.source->dump(), results);
                     if (table.entries.empty())
                         throw Error(Cause::NoScale,
                                     "No layer has a scale to export. " + table.omitted.front().second.message);
                     Export exported = calibscope::exportScales(table, format, *inputs.side, option);
                     Content content{std::move(exported.text), {}, std::move(exported.advice)};
                     if (!table.omitted.empty()) {
                         content.caveat = fmt::format("It lacks {}. {}", counted(table.omitted.size(), "layer"),
                                                      table.omitted.front().second.message);
                     }
                     return content;
                 });
}

void Exporter::exportSummary(const Path& file)
{
    whenComplete(file, OutputKind::Summary,
                 [file](const Inputs& inputs, const Plan&, const Results& results, Progress& progress) {
                     std::vector<View> views;
                     for (const LayerResult* result : results) {
                         views.push_back(result->request.view);
                         progress.valuesToRead += infoOf(inputs.source->dump(), *result).storedValues;
                     }
                     const Analysis analysis{.source = *inputs.source,
                                             .methods = inputs.methods,
                                             .pool = *inputs.pool,
                                             .stop = progress.stop.get_token(),
                                             .valuesRead = &progress.valuesRead};
                     const auto saved = saveSummary(analysis, views, file);
                     const auto hasFailed = [](const LayerResult& result) { return result.failure.has_value(); };
                     const auto failed = static_cast<size_t>(std::ranges::count_if(saved, hasFailed));
                     if (failed == 0)
                         return Content{};
                     const Failure& first = *std::ranges::find_if(saved, hasFailed)->failure;
                     if (failed == saved.size())
                         throw Error(first.cause, "No layer could be summarized. " + first.message);
                     return Content{{}, fmt::format("It lacks {}. {}", counted(failed, "layer"), first.message)};
                 });
}

void Exporter::exportReport(const Path& file)
{
    whenComplete(file, OutputKind::Export,
                 [](const Inputs& inputs, const Plan& plan, const Results& results, Progress&) {
                     return Content{writeReport(*inputs.source, plan, results, inputs.heldOut.get())};
                 });
}

void Exporter::exportImage(const Path& file, const QByteArray& bytes)
{
    write(file, OutputKind::Image, [bytes](Progress&) { return Content{bytes.toStdString()}; });
}

void Exporter::whenComplete(const Path& file, OutputKind kind, Compose compose)
{
    try {
        requireReplaceable(file, kind, protectedFiles());
    } catch (const Error& error) {
        emit noticed({"export", shown(error.what())});
        return;
    }
    const Calibration& calibration = m_document.calibration();
    if (!calibration.isBusy() && calibration.pendingCount() > 0)
        m_document.resume();
    m_waiting.push_back({file, kind, std::move(compose)});
    if (calibration.isBusy())
        emit noticed({"export", tr("%1 will be written once all layers are done.").arg(shown(file.string())),
                      Severity::Hint});
    advance();
}

void Exporter::advance()
{
    const Calibration& calibration = m_document.calibration();
    if (m_waiting.empty() || calibration.isBusy())
        return;
    if (calibration.pendingCount() > 0)
        return abandon();
    for (const auto& [file, kind, compose] : std::exchange(m_waiting, {})) {
        write(file, kind,
              [compose = compose, inputs = m_document.inputs(), plan = m_document.plan(),
               rows = calibration.freshRows()](Progress& progress) {
                  Content content = compose(inputs, plan, pointersTo(rows), progress);
                  if (inputs.source->dump().changedOnDisk())
                      content.caveat +=
                          " It describes the dump as it was before it changed on disk: reload and export again.";
                  return content;
              });
    }
}

void Exporter::abandon()
{
    for (const auto& [file, kind, compose] : std::exchange(m_waiting, {}))
        emit noticed({.topic = "export",
                      .text = tr("%1 was not written, as reading was interrupted.").arg(shown(file.string())),
                      .lasting = true});
}

std::vector<Path> Exporter::protectedFiles() const
{
    std::vector<Path> files = m_document.inputFiles();
    files.push_back(m_document.file());
    return files;
}

void Exporter::write(const Path& file, OutputKind kind, std::function<Content(Progress&)> compose)
{
    const auto progress = std::make_shared<Progress>();
    if (kind == OutputKind::Summary) {
        m_summaries.push_back(progress);
        m_ticker.start();
        emit progressed();
    }
    m_writer.start([this, file, kind, progress, inputs = protectedFiles(), compose = std::move(compose)] {
        QString done;
        Notice notice{"export"};
        try {
            requireReplaceable(file, kind, inputs);
            const Content content = compose(*progress);
            if (content.text)
                writeAtomically(file, *content.text);
            done = tr("Wrote %1.").arg(shown(file.string()));
            const QString remarks = shown(trimmed(content.caveat + ' ' + content.advice));
            notice.text = remarks.isEmpty() ? remarks : done + ' ' + remarks;
            notice.severity = content.caveat.empty() ? Severity::Hint : Severity::Warning;
        } catch (const Cancelled&) {
            notice.text = tr("%1 was not written, as saving was cancelled.").arg(shown(file.string()));
            notice.severity = Severity::Hint;
        } catch (const std::exception& error) {
            notice.text = shown(error.what());
        }
        QMetaObject::invokeMethod(this, [=, this] {
            std::erase(m_summaries, progress);
            if (m_summaries.empty())
                m_ticker.stop();
            emit progressed();
            emit noticed(notice);
            if (!done.isEmpty())
                emit written(done);
        });
    });
}

} // namespace calibscope::ui
