#include "ui/document/opening.h"

namespace calibscope::ui {

void Opening::read(const SideFiles& attached, const std::stop_token& stop)
{
    constexpr size_t cacheBytes = size_t{160} << 20;
    if (kind == Fresh && project.inputs.size() == 1 && isProjectFile(project.inputs[0])) {
        // In this order, a change in between is taken for a later one, and is not lost.
        file = ProjectFile::at(project.inputs[0]);
        project = loadProject(file.path);
    }
    const auto open = [&](std::span<const Path> paths, size_t bytes) {
        auto opened = std::make_shared<Source>(paths, project.reading, stop);
        opened->keepSummaries(bytes);
        return opened;
    };
    try {
        if (!source)
            source = open(project.inputs, cacheBytes);
    } catch (const Error& error) {
        const bool holdsWork = !file.path.empty() || kind == Unsaved;
        if (error.cause() != Cause::MissingFile || !holdsWork || kind == Reopened)
            throw;
        missing = error.what();
        return;
    }
    try {
        if (!project.heldOut.empty() && !heldOut)
            heldOut = open(project.heldOut, cacheBytes / 4);
    } catch (const Error& error) {
        heldOutError = error.what();
    }
    side = std::make_shared<SideData>(
        loadSideData(project.side, source->dump(), kind == Reopened ? attached : project.side));
}

} // namespace calibscope::ui
