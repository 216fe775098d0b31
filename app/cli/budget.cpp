#include "app/cli/budget.h"

#include "app/cli/output.h"
#include "core/base/numbers.h"
#include "core/report/presentation.h"

#include <fmt/core.h>

namespace calibscope::cli {

namespace {

NamedPoint named(const FallbackPoint& point, const Session& session)
{
    NamedPoint result{point.share, point.error};
    for (const LayerId layer : point.layers) {
        for (const ScaleUnit unit = session.units().unitOf(layer); const LayerId member : unit.calibratedOn)
            result.layers.push_back(session.graph().nameOf(member));
    }
    return result;
}

} // namespace

std::optional<Budget> budgetOf(const Arguments& arguments)
{
    Budget budget;
    if (arguments.maxError)
        budget.maxError = parseFraction(*arguments.maxError, "--max-error", HUGE_VAL);
    if (arguments.maxFallback)
        budget.maxShare = parseFraction(*arguments.maxFallback, "--max-fallback", 1);
    return budget.maxError || budget.maxShare ? std::optional(budget) : std::nullopt;
}

Planned planWithin(const Budget& budget, const Session& session, Layers layers, const Job& job)
{
    const Session base = unplanned(session);
    Results results = session.predicts() ? chosenResults(base, layers, {}, job) : Results();
    if (!modelErrorOf(results)) {
        throw UsageError(fmt::format(
            "Mixed precision needs predicted errors, but {} has no usable importance for these layers. Capture it "
            "with --importance, or give a --sensitivity file.",
            session.dump().title()));
    }
    const Planner planner = plannerFor(base, results, job);
    const FallbackPoint chosen = planner.within(budget);
    PlannerRecord record{named(chosen, base)};
    for (const FallbackPoint& point : planner.curve())
        record.curve.push_back(named(point, base));
    return {base.edited([&](PlanEditor& editor) { editor.setPlanned(chosen.layers); }), std::move(results),
            std::move(record)};
}

bool reportOn(const Budget& budget, const Planned& planned)
{
    const NamedPoint& chosen = planned.record.chosen;
    const Fallback fallback = planned.session.plan().fallback();
    if (chosen.layers.empty()) {
        complain("note", fmt::format("Mixed precision changed no layers. The predicted error is {}.",
                                     errorText(chosen.error)));
    } else {
        complain("note", fmt::format("{}. That is {} of the MACs. Predicted error: {}.",
                                     fallbackText(fallback, chosen.layers, 10), formatShare(chosen.share),
                                     gainText(planned.record.curve[0].error, chosen.error)));
        if (!fallback.toFloat && !fallback.costOf16Bits.empty())
            complain("note", fmt::format("{}.", fallback.costOf16Bits));
    }

    const bool withinError = chosen.error <= budget.maxError.value_or(HUGE_VAL);
    const bool withinShare = chosen.share <= budget.maxShare.value_or(1) + shareTolerance;
    if (!withinError) {
        complain("error", fmt::format("A predicted error of {} cannot be met{}: the lowest possible is {}.",
                                      errorText(*budget.maxError), budget.maxShare ? " within --max-fallback" : "",
                                      errorText(chosen.error)));
    }
    if (!withinShare)
        complain("warning", fmt::format("Manual choices already put {} of the MACs in float or 16 bits.",
                                        formatShare(chosen.share)));
    return withinError;
}

} // namespace calibscope::cli
