#include "app/cli/setup.h"

#include "app/cli/output.h"
#include "app/cli/recipe_flags.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/formats/import.h"
#include "core/methods/plugins/plugin.h"
#include "core/plan/import_schemes.h"
#include "core/report/presentation.h"
#include "core/session/overview.h"

#include <fmt/core.h>

#include <algorithm>

namespace calibscope::cli {
namespace {

void applyReadingFlags(const Arguments& arguments, ReadOptions& reading)
{
    if (arguments.batchLevel)
        reading.batchLevel = *arguments.batchLevel;
    if (arguments.layerAxis)
        reading.layerAxis = arguments.layerAxis;
    if (arguments.channelAxis)
        reading.channelAxis = arguments.channelAxis;
    if (arguments.tokenAxis)
        reading.tokenAxis = arguments.tokenAxis;
    reading.dropTrailingFill |= arguments.dropTrailingFill;
    if (!arguments.readAs)
        return;
    reading.readAs = valueTypeNamed(*arguments.readAs);
    if (!reading.readAs) {
        throw UsageError(
            fmt::format("--read-as takes bfloat16, float16, fp8-e4m3, fp8-e5m2, float32 or an integer "
                        "type, not '{}'.",
                        *arguments.readAs));
    }
}

SchemeChange schemeChangeFor(const Arguments& arguments)
{
    SchemeChange change;
    if (arguments.target)
        change.preset = findTarget(*arguments.target).scheme;
    if (arguments.type)
        change.type = parseNumberType(*arguments.type);
    if (arguments.symmetric || arguments.asymmetric)
        change.symmetric = arguments.symmetric;
    if (arguments.fullRange)
        change.fullRange = true;
    if (arguments.powerOfTwo)
        change.powerOfTwo = true;
    if (arguments.axis)
        change.granularity = Granularity{arguments.axis};
    if (arguments.block)
        change.granularity = Granularity{.block = parseBlock(*arguments.block)};
    if (arguments.dynamic || arguments.noDynamic)
        change.granularity = Granularity{.perToken = arguments.dynamic};
    if (arguments.mxScale)
        change.mxCeil = isMxCeil(*arguments.mxScale);
    return change;
}

/// Whether methods are set against one imported file, and no flag says in which scheme.
bool followsImport(const Arguments& arguments)
{
    const SchemeChange flags = schemeChangeFor(arguments);
    return arguments.comparesMethods && arguments.imports.size() == 1 && !arguments.method && !flags.preset &&
           !flags.type && !flags.symmetric && !flags.fullRange && !flags.powerOfTwo && !flags.granularity;
}

void checkMethodFlags(const Arguments& arguments, const Proposers& proposers, const Scheme& scheme)
{
    const auto method = arguments.method ? proposers.require(*arguments.method).method() : nullptr;
    const auto requireSomethingToCalibrate = [&](const std::string& label) {
        const auto named = proposers.require(label).method();
        if (named && !scheme.isCalibrated() && named->id != defaultMethodFor(scheme) && !arguments.precisions)
            throw UsageError(
                fmt::format("The scales of {} are computed at run time, so {} has nothing to calibrate.",
                            describe(scheme), label));
    };
    if (method)
        requireSomethingToCalibrate(*arguments.method);
    if (method && !scheme.granularity.perTensor() && !method->fromRange && !method->isCustom)
        throw UsageError(fmt::format("--axis and --block need a min-max method, not {}.", *arguments.method));
    std::ranges::for_each(arguments.compared, requireSomethingToCalibrate);
}

void applyMethodFlags(const Arguments& arguments, const AttachedFiles& attached, Plan& plan)
{
    const std::vector<std::string> ids = importIds(attached.imports);
    const auto imported = std::span(ids).last(arguments.imports.size());
    if (arguments.method)
        plan.chooseForAll(*arguments.method);
    else if (arguments.precisions && arguments.compared.size() == 1)
        plan.chooseForAll(arguments.compared[0]);
    else if (arguments.choosesMethod && imported.size() == 1)
        plan.chooseForAll(imported[0]);
    else if (arguments.choosesMethod && !imported.empty())
        throw UsageError(fmt::format("Choose one with --method: {}.", join(imported, " or ")));
    if (!arguments.compared.empty())
        plan.compared = arguments.compared;
    else if ((!plan.scheme.granularity.perTensor() || !plan.scheme.isCalibrated()) &&
             plan.compared == ownMethodIds())
        plan.compared = {defaultMethodFor(plan.scheme)};
    for (const std::string& id : imported)
        plan.setCompared(id, true);
}

void excludeSamples(const Arguments& arguments, const Dump& dump, Selection& selection)
{
    for (const int64_t sample : arguments.excludedSamples) {
        if (dump.sampleCount == 0)
            throw UsageError(
                fmt::format("There is no sample axis in {}, so no sample can be excluded.", dump.title()));
        if (sample < 0 || static_cast<uint64_t>(sample) >= dump.sampleCount) {
            throw UsageError(fmt::format("There is no sample {}: {} has {}, counted from 0.", sample, dump.title(),
                                         counted(dump.sampleCount, "sample")));
        }
        selection.excludedSamples.insert(static_cast<uint64_t>(sample));
    }
}

std::vector<LayerId> layersMatching(const Session& session, const std::string& pattern, std::string_view flag)
{
    std::vector<LayerId> layers = session.graph().matching({&pattern, 1});
    if (layers.empty())
        throw UsageError(fmt::format("{} '{}' matches no layer of {}.", flag, pattern, session.dump().title()));
    return layers;
}

struct Override {
    NumberType type;
    std::vector<LayerId> layers;
};

Override parseOverride(const Session& session, const std::string& text)
{
    const size_t equals = text.rfind('=');
    if (equals == std::string::npos)
        throw UsageError(fmt::format("--override takes GLOB=TYPE, such as 'head.*=int16', not '{}'.", text));
    return {parseNumberType(text.substr(equals + 1)),
            layersMatching(session, text.substr(0, equals), "--override")};
}

void widen(const std::string& amount, const Session& session, PlanEditor& editor)
{
    const Sensitivity& sensitivity = session.attachments().sensitivity();
    if (byHarm(sensitivity, session.graph(), editor.units()).empty())
        throw UsageError(
            fmt::format("--widen needs a --sensitivity file that lists layers of {}.", session.dump().title()));
    const Session before = session.withPlan(std::make_shared<Plan>(editor.plan()));
    const std::vector<LayerId> layers = widenMostHarmful(editor, sensitivity, amount);
    const auto isOutdated = [&](LayerId layer) {
        return harmOf(before, layer, nullptr).value_or(QuotedHarm{}).outdated;
    };
    if (std::ranges::any_of(layers, isOutdated))
        complain("warning", "--widen is using sensitivities that were measured with another scheme.");
    const LayerNames names = session.graph().namesOf(layers);
    const Fallback fallback = editor.plan().fallback();
    if (names.empty())
        return complain("note", fmt::format("--widen {} changed no layers.", amount));
    complain("note", fallbackText(fallback, names, 10) + '.');
    if (!fallback.costOf16Bits.empty())
        complain("note", fmt::format("{}.", fallback.costOf16Bits));
}

} // namespace

MethodRegistry registryFor(const Arguments& arguments)
{
    MethodRegistry registry;
    std::chrono::milliseconds timeout = defaultPluginTimeout;
    if (arguments.pluginTimeout)
        timeout = std::chrono::milliseconds(static_cast<int64_t>(1000 * *arguments.pluginTimeout));
    for (const std::string& file : arguments.plugins) {
        for (Method& method : loadPlugin(file, timeout))
            registry.add(std::move(method));
    }
    return registry;
}

GivenProject projectFor(const Arguments& arguments, const MethodRegistry& methods, std::vector<Warning>& warnings)
{
    const std::vector<Path> inputs(arguments.inputs.begin(), arguments.inputs.end());
    GivenProject project =
        namesProjectFile(inputs) ? GivenProject{loadProject(inputs[0]), true} : GivenProject{{{inputs}}};
    if (inputs.size() > 1 && std::ranges::count(inputs, projectFormat, formatOf) > 0)
        throw UsageError("A project file names its own inputs, so it cannot be combined with other inputs.");

    applyReadingFlags(arguments, project.reading);
    Plan& plan = project.plan;
    if (LayerNames exempt = plan.changeScheme(schemeChangeFor(arguments)); !exempt.empty()) {
        const std::string message =
            fmt::format("The scheme flags do not fully apply to {}, where the project has per-layer settings.",
                        listOfNames(exempt));
        warnings.push_back({"own_scheme_kept", std::move(exempt), message});
    }
    validate(plan.scheme);
    checkRecipeFlags(arguments);
    if (LayerNames exempt = exemptFromRecipeFlags(arguments, plan); !exempt.empty()) {
        const std::string message = fmt::format("The project has a per-layer recipe for {}. To change it, use a "
                                                "flag with a pattern, such as --smooth '*=off'.",
                                                listOfNames(exempt));
        warnings.push_back({"own_recipe_kept", std::move(exempt), message});
    }
    plan.selection.ignoreMasks |= arguments.ignoreMasks;
    // A misspelt method should not have to wait for a large dump to be listed.
    if (arguments.imports.empty() && project.attached.imports.empty())
        checkMethodFlags(arguments, {methods}, plan.scheme);
    return project;
}

Session sessionFor(const Arguments& arguments, GivenProject project, const MethodRegistry& methods,
                   std::vector<Warning>& warnings)
{
    // The project's own files may be missing, but not those that a flag names, so those are attached afterwards.
    AttachedFiles attached = project.attached;
    attached.imports.insert(attached.imports.end(), arguments.imports.begin(), arguments.imports.end());
    if (!arguments.nameMap.empty()) {
        attached.nameMap = arguments.nameMap;
        project.attached.nameMap.clear();
    }
    if (!arguments.sensitivity.empty()) {
        attached.sensitivity = arguments.sensitivity;
        project.attached.sensitivity.clear();
    }
    if (!arguments.trace.empty()) {
        attached.trace = arguments.trace;
        project.attached.trace.clear();
    }
    if (!arguments.heldOut.empty())
        project.heldOut.clear();

    // A group's members are summarized for its scale and again for their errors. Most groups fit in here.
    // Precisions share a layer's Summary likewise.
    const bool hasGroups = !arguments.groups.empty() || !project.plan.groups.empty();
    Session session(project, methods, {.summaries = hasGroups || arguments.precisions ? size_t{32} << 20 : 0});
    if (!arguments.heldOut.empty())
        session = session.with(session.openHeldOut({arguments.heldOut.begin(), arguments.heldOut.end()}));
    session = session.with(session.readAttachments(attached));
    checkMethodFlags(arguments, session.proposers(), session.plan().scheme);
    Losses losses;
    const auto editDocument = [&](PlanEditor& editor) {
        if (!project.isFromFile) {
            compareWhatApplies(editor.plan(), session.dump());
            if (followsImport(arguments))
                adoptSchemesOf(*session.proposers().imports.front(), editor);
        }
        applyDocumentRecipe(arguments, session.dump(), editor.plan());
    };
    session = session.edited(editDocument, &losses);
    const auto editLayers = [&](PlanEditor& editor) {
        applyMethodFlags(arguments, attached, editor.plan());
        excludeSamples(arguments, session.dump(), editor.plan().selection);
        for (const std::string& pattern : arguments.groups)
            editor.group(layersMatching(session, pattern, "--group"));
        for (const std::string& text : arguments.overrides) {
            const Override change = parseOverride(session, text);
            editor.changeScheme(change.layers, {.type = change.type});
        }
        for (const LayerRecipeFlag& given : layerRecipeFlags(arguments))
            editor.changeRecipe(layersMatching(session, given.pattern, given.flag), given.change);
        if (arguments.widen)
            widen(*arguments.widen, session, editor);
    };
    session = session.edited(editLayers, &losses);
    if (!losses.empty())
        warnings.push_back({"choices_dropped", {}, lossesText(losses)});
    return session;
}

std::vector<Warning> unmatchedPatterns(const Arguments& arguments, const Session& session)
{
    std::vector<Warning> warnings;
    const auto warn = [&](std::string_view flag, const std::string& text, std::string_view which) {
        warnings.push_back(
            {"unmatched_pattern", {}, fmt::format("{} '{}' matches no layer{}.", flag, text, which)});
    };
    for (const std::string& pattern : arguments.layers) {
        if (session.graph().matching({&pattern, 1}).empty())
            warn("--layer", pattern, "");
    }
    if (arguments.layers.empty() || arguments.overrides.empty())
        return warnings;
    std::set<UnitId> selected;
    for (const LayerId layer : session.graph().matching(arguments.layers))
        selected.insert(session.units().idOf(layer));
    const auto isSelected = [&](LayerId layer) { return selected.contains(session.units().idOf(layer)); };
    for (const std::string& text : arguments.overrides) {
        if (std::ranges::none_of(parseOverride(session, text).layers, isSelected))
            warn("--override", text, " that --layer selects");
    }
    return warnings;
}

} // namespace calibscope::cli
