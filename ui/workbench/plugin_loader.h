#pragma once

#include "ui/document/document.h"
#include "ui/workbench/notices.h"

namespace calibscope::ui {

/// Starts Python files that define methods, in the background, and gives those to the document.
class PluginLoader : public QObject {
    Q_OBJECT

public:
    PluginLoader(Document& document, Notices& notices);

    void load(const std::vector<Path>& files);

private:
    Document& m_document;
    Notices& m_notices;
    JobLane m_lane;
};

} // namespace calibscope::ui
