#include "ui/panels/banner.h"

#include "core/base/numbers.h"
#include "ui/common/text.h"
#include "ui/common/widgets.h"

#include <QBoxLayout>
#include <QPushButton>
#include <QToolButton>

namespace calibscope::ui {
namespace {

QString otherReadingTitle(const ReadOptions& other, const ReadOptions& current)
{
    if (other.batchLevel != current.batchLevel)
        return Banner::tr("Merge as batches");
    if (other.readAs != current.readAs)
        return Banner::tr("Read as %1").arg(shown(nameOf(*other.readAs)));
    return Banner::tr("Leave those rows out");
}

} // namespace

Banner::Banner(Document& document) : m_document(document), m_layout(new QVBoxLayout(this))
{
    named(this, tr("Notices"));
    m_layout->setContentsMargins(0, 0, 0, 0);
    m_layout->setSpacing(1);
    connect(&document, &Document::noticed, this, &Banner::post);
    connect(&document, &Document::opened, this, [this] {
        std::erase_if(m_notices, [](const Notice& notice) { return !notice.lasting; });
        m_dismissed.clear();
        m_showing.clear();
        clearLayout(m_layout);
        refresh();
    });
    connect(&document.calibration(), &Calibration::overviewChanged, this, &Banner::refresh);
}

void Banner::post(const Notice& notice)
{
    std::erase_if(m_notices, [&](const Notice& other) { return other.topic == notice.topic; });
    if (!notice.text.isEmpty())
        m_notices.push_back(notice);
    refresh();
}

std::vector<Notice> Banner::dataNotices() const
{
    if (!m_document.isOpen())
        return {};
    Document* document = &m_document;
    const Calibration::Overview& overview = document->calibration().overview();
    std::vector<Notice> notices;
    if (const size_t count = overview.failures.size()) {
        notices.push_back(
            {"failed", tr("%1 could not be read. %2")
                           .arg(shown(counted(count, "layer")), shown(overview.failures[0].message))});
    }
    // The dump's own warnings are known before any value is read.
    for (const Warning& warning : overview.warnings.empty() ? document->dump().warnings : overview.warnings) {
        Notice& notice =
            notices.emplace_back(Notice{shown(warning.code), shown(warning.message), Severity::Warning});
        if (const auto other = warning.otherReading) {
            notice.actions.push_back({otherReadingTitle(*other, document->dump().options),
                                      [=] { document->reopen(*other, document->project().heldOut); }});
        } else if (warning.code == "mask_values") {
            const auto ignoreMasks = [](Plan& plan) { plan.selection.ignoreMasks = true; };
            notice.actions.push_back(
                {tr("Leave masks out"), [=] { document->edit(tr("Leave masks out"), ignoreMasks); }});
        }
    }
    for (const Warning& warning : document->inputs().side->warnings)
        notices.push_back({shown(warning.code), shown(warning.message), Severity::Warning});
    std::erase_if(notices, [&](const Notice& notice) { return m_dismissed.contains(notice.text); });
    return notices;
}

void Banner::refresh()
{
    std::vector<Notice> notices = m_notices;
    std::ranges::move(dataNotices(), std::back_inserter(notices));
    QStringList texts;
    for (const Notice& notice : notices)
        texts << notice.topic + notice.text;
    if (std::exchange(m_showing, texts) == texts)
        return;

    clearLayout(m_layout);
    for (const Notice& notice : notices) {
        auto* card = new Card(notice.severity);
        auto* row = new QHBoxLayout(card);
        row->setContentsMargins(12, 4, 4, 4);
        row->addWidget(new TextLabel(TextLabel::Wrapped, notice.text), 1);
        for (const Notice::Action& action : notice.actions)
            row->addWidget(makeButton(action.title, this, action.run));
        auto* close = named(new QToolButton, tr("Dismiss"), tr("Dismiss"));
        close->setIcon(themedIcon("close"));
        close->setAutoRaise(true);
        connect(close, &QToolButton::clicked, this, [this, notice] {
            m_dismissed.insert(notice.text);
            post({notice.topic});
        });
        row->addWidget(close);
        m_layout->addWidget(card);
    }
}

} // namespace calibscope::ui
