#include "app/cli/setup.h"

#include "app/cli/output.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/formats/import.h"
#include "core/methods/plugins/plugin.h"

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

void applySchemeFlags(const Arguments& arguments, Scheme& scheme)
{
    if (arguments.target)
        scheme = findTarget(*arguments.target).scheme;
    if (arguments.type)
        scheme = withType(scheme, parseNumberType(*arguments.type));
    if (arguments.target && scheme.type.isInteger())
        scheme.symmetric = findTarget(*arguments.target).scheme.symmetric;
    if (arguments.symmetric || arguments.asymmetric)
        scheme.symmetric = arguments.symmetric;
    scheme.fullRange |= arguments.fullRange;
    scheme.powerOfTwo |= arguments.powerOfTwo;
    if (arguments.axis)
        scheme.granularity = {arguments.axis};
    if (arguments.block)
        scheme.granularity = {.block = parseBlock(*arguments.block)};
    validate(scheme);
}

LayerNames namesMatching(const Dump& dump, const std::string& pattern, std::string_view flag)
{
    LayerNames names;
    for (const size_t layer : matchingLayers(dump, {&pattern, 1}))
        names.push_back(dump.layers[layer].info.name);
    if (names.empty())
        throw UsageError(fmt::format("{} '{}' matches no layer of {}.", flag, pattern, dump.title()));
    return names;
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

Project projectFor(const Arguments& arguments, const MethodRegistry& methods)
{
    Project project{{arguments.inputs.begin(), arguments.inputs.end()}};
    if (project.inputs.size() == 1 && isProjectFile(project.inputs[0]))
        project = loadProject(project.inputs[0]);
    else if (std::ranges::any_of(project.inputs,
                                 [](const Path& input) { return input.extension() == projectExtension; }))
        throw UsageError("A project file names its own inputs, so give it alone.");

    if (!arguments.heldOut.empty())
        project.heldOut = {arguments.heldOut.begin(), arguments.heldOut.end()};
    applyReadingFlags(arguments, project.reading);
    Plan& plan = project.plan;
    applySchemeFlags(arguments, plan.scheme);
    plan.selection.ignoreMasks |= arguments.ignoreMasks;
    // A misspelt method should not have to wait for a large dump to be listed.
    if (arguments.imports.empty() && project.side.imports.empty())
        applyMethodFlags(arguments, methods, project);
    return project;
}

void applySideFlags(const Arguments& arguments, SideFiles& files)
{
    files.imports.insert(files.imports.end(), arguments.imports.begin(), arguments.imports.end());
    if (!arguments.nameMap.empty())
        files.nameMap = arguments.nameMap;
    if (!arguments.sensitivity.empty())
        files.sensitivity = arguments.sensitivity;
}

void applyMethodFlags(const Arguments& arguments, const MethodRegistry& methods, Project& project)
{
    Plan& plan = project.plan;
    const std::vector<std::string> ids = importIds(project.side.imports);
    const auto imported = std::span(ids).last(arguments.imports.size());
    if (arguments.method) {
        const BoundMethod bound = methods.bind(*arguments.method);
        if (!plan.scheme.granularity.perTensor() && !bound.method->fromRange && !bound.method->isCustom)
            throw UsageError(fmt::format("--axis and --block need a min-max method, not {}.", bound.label));
        plan.chooseForAll(bound.label);
    } else if (arguments.choosesMethod && imported.size() == 1) {
        plan.chooseForAll(imported[0]);
    } else if (arguments.choosesMethod && !imported.empty()) {
        throw UsageError(fmt::format("Say with --method which to use: {}.", join(imported, " or ")));
    }
    for (const std::string& label : arguments.compared)
        methods.bind(label);
    if (!arguments.compared.empty())
        plan.compared = arguments.compared;
    else if (!plan.scheme.granularity.perTensor() && plan.compared == ownMethodIds())
        plan.compared = {defaultMethodFor(plan.scheme)};
    for (const std::string& id : imported)
        plan.setCompared(id, true);
}

void widen(const std::string& amount, const SideData& side, const Dump& dump, Plan& plan)
{
    if (byHarm(side.sensitivity, dump, plan).empty())
        throw UsageError(fmt::format("--widen needs a --sensitivity file that lists layers of {}.", dump.title()));
    const LayerNames names = widenMostHarmful(plan, side.sensitivity, dump, amount);
    complain("note", names.empty() ? fmt::format("--widen {} comes to no layer.", amount)
                                   : fmt::format("Widened to 16 bits: {}.", listOfNames(names, 10)));
}

void applyLayerFlags(const Arguments& arguments, const Dump& dump, Plan& plan)
{
    for (const int64_t sample : arguments.excludedSamples) {
        if (dump.sampleCount() == 0)
            throw UsageError(
                fmt::format("No samples can be told apart in {}, so none can be excluded.", dump.title()));
        if (sample < 0 || static_cast<uint64_t>(sample) >= dump.sampleCount()) {
            throw UsageError(fmt::format("There is no sample {}: {} has {}, counted from 0.", sample, dump.title(),
                                         counted(dump.sampleCount(), "sample")));
        }
        plan.selection.excludedSamples.insert(static_cast<uint64_t>(sample));
    }
    for (const std::string& pattern : arguments.groups)
        plan.regroup(namesMatching(dump, pattern, "--group"));
    for (const std::string& text : arguments.overrides) {
        const size_t equals = text.rfind('=');
        if (equals == std::string::npos)
            throw UsageError(fmt::format("--override takes GLOB=TYPE, such as 'head.*=int16', not '{}'.", text));
        const NumberType type = parseNumberType(text.substr(equals + 1));
        plan.setScheme(namesMatching(dump, text.substr(0, equals), "--override"),
                       [&](const Scheme& scheme) { return withType(scheme, type); });
    }
}

std::vector<Warning> unmatchedPatterns(const Arguments& arguments, const Dump& dump, const Plan& plan)
{
    std::vector<Warning> warnings;
    const auto warn = [&](std::string_view flag, const std::string& text, std::string_view which) {
        warnings.push_back(
            {"unmatched_pattern", {}, fmt::format("{} '{}' matches no layer{}.", flag, text, which)});
    };
    for (const std::string& pattern : arguments.layers) {
        if (matchingLayers(dump, {&pattern, 1}).empty())
            warn("--layer", pattern, "");
    }
    if (arguments.layers.empty() || arguments.overrides.empty())
        return warnings;
    const auto decidingLayer = [&](size_t layer) {
        const std::string owner = plan.ownerOf(dump.layers[layer].info.name);
        const LayerNames* group = plan.groupOf(owner);
        return group ? group->front() : owner;
    };
    std::set<std::string> selected;
    for (const size_t layer : matchingLayers(dump, arguments.layers))
        selected.insert(decidingLayer(layer));
    for (const std::string& text : arguments.overrides) {
        const std::string pattern = text.substr(0, text.rfind('='));
        if (std::ranges::none_of(matchingLayers(dump, {&pattern, 1}),
                                 [&](size_t layer) { return selected.contains(decidingLayer(layer)); }))
            warn("--override", text, " that --layer selects");
    }
    return warnings;
}

std::string flagsFor(const Finding& finding)
{
    const Remedy& remedy = finding.worst().remedy;
    if (!remedy.excludeSamples.empty())
        return fmt::format("To exclude it: --exclude-sample {}", remedy.excludeSamples.front());
    return finding.worst().code == "harmful_layers"
               ? fmt::format("To widen them: --widen {}", finding.sightings.size())
               : "";
}

std::string flagsFor(const Warning& warning, const ReadOptions& current)
{
    const ReadOptions other = warning.otherReading.value_or(current);
    if (warning.code == "mask_values")
        return "To leave them out: --ignore-masks";
    if (other.batchLevel != current.batchLevel)
        return fmt::format("To merge them as batches: --batch-level {}", *other.batchLevel);
    if (other.readAs != current.readAs)
        return fmt::format("For the other reading: --read-as {}", nameOf(*other.readAs));
    return other.dropTrailingFill != current.dropTrailingFill ? "To leave them out: --drop-trailing-fill" : "";
}

} // namespace calibscope::cli
