#include "core/report/report.h"

#include "app/cli/run.h"

namespace calibscope::cli {

ExitStatus reportCommand(const Arguments& arguments)
{
    const Run run(arguments, Run::ComparedMethods, true);
    const auto precisions = arguments.precisions || offersPrecisions(run.session())
                                ? std::optional(run.comparePrecisions())
                                : std::nullopt;
    run.deliver(writeReport(run.session(), run.results(), precisions ? &*precisions : nullptr));
    return run.finish();
}

} // namespace calibscope::cli
