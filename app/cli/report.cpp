#include "core/report/report.h"

#include "app/cli/run.h"

namespace calibscope::cli {

ExitStatus reportCommand(const Arguments& arguments)
{
    const Run run(arguments, Run::ComparedMethods, true);
    run.deliver(writeReport(run.session(), run.results()));
    return run.finish();
}

} // namespace calibscope::cli
