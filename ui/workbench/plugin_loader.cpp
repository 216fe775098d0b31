#include "ui/workbench/plugin_loader.h"

#include "core/methods/plugins/plugin.h"

namespace calibscope::ui {

PluginLoader::PluginLoader(Document& document, Notices& notices) : m_document(document), m_notices(notices)
{
    connect(&m_lane, &JobLane::failed, this, [this](const QString& message) {
        m_notices.post({.topic = "plugin", .text = message, .lasting = true});
    });
}

void PluginLoader::load(const std::vector<Path>& files)
{
    m_lane.start([this, files](const JobLane::Job& job) {
        std::vector<Method> methods;
        for (const Path& file : files)
            std::ranges::move(loadPlugin(file, defaultPluginTimeout, job.stop), std::back_inserter(methods));
        // A name that is taken throws here, rather than on the GUI thread.
        for (MethodRegistry trial; const Method& method : methods)
            trial.add(method);
        job.post([this, methods] {
            m_notices.withdraw("plugin");
            m_document.addMethods(methods);
        });
    });
}

} // namespace calibscope::ui
