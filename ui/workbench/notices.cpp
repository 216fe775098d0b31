#include "ui/workbench/notices.h"

namespace calibscope::ui {

void Notices::post(Notice notice)
{
    std::erase_if(m_notices, [&](const Notice& other) { return other.topic == notice.topic; });
    if (!notice.text.isEmpty())
        m_notices.push_back(std::move(notice));
    emit changed();
}

void Notices::keepOnlyLasting()
{
    std::erase_if(m_notices, [](const Notice& notice) { return !notice.lasting; });
    emit changed();
}

} // namespace calibscope::ui
