#include "app/cli/run.h"
#include "core/formats/formats.h"

namespace calibscope::cli {

ExitStatus calibrateCommand(const Arguments& arguments)
{
    const ScaleFormat& format = findScaleFormat(arguments.format);
    const Run run(arguments, Run::ChosenMethod);
    const ScaleTable table = scaleTableOf(run.dump(), run.results());
    // An earlier export is worth more than an empty one.
    if (!table.entries.empty())
        run.deliver(format.write(table));
    return run.finish(table.omitted);
}

} // namespace calibscope::cli
