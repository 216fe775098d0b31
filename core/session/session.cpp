#include "core/session/session.h"

#include "core/base/text.h"

#include <algorithm>

namespace calibscope {

Session::Session(const Project& project, const MethodRegistry& methods, const CacheBudget& budget,
                 const std::stop_token& stop)
    : m_inputs(project),
      m_budget(budget),
      m_activations(std::make_shared<Activations>(project.inputs, project.reading, budget, stop))
{
    try {
        m_heldOut = openHeldOut(project.heldOut, stop);
    } catch (const Error& error) {
        m_heldOut = {project.heldOut, nullptr, error.what()};
    }
    m_attachments = m_attachments.with(project.attached, dump(), Attachments::IfUnreadable::Warn);
    m_proposers = std::make_shared<Proposers>(Proposers{methods, m_attachments.imports()});
    *this = adopting(project.plan, project.sampleCount);
}

bool Session::predicts() const
{
    return dump().hasImportance || dump().hasMeanImportance || !m_attachments.sensitivity().empty();
}

std::vector<Warning> Session::openingWarnings() const
{
    std::vector<Warning> warnings = m_attachments.warnings();
    if (m_adaptation)
        warnings.push_back(*m_adaptation);
    if (!m_heldOut.failure.empty())
        warnings.push_back(
            {"held_out_failed", {}, validUtf8("The held-out data is not used. " + m_heldOut.failure)});
    return warnings;
}

std::vector<Path> Session::inputFiles() const
{
    std::vector<Path> paths = m_inputs.attached.all();
    for (const Activations* opened : {m_activations.get(), heldOut()}) {
        if (opened)
            std::ranges::transform(opened->dump().files, std::back_inserter(paths), &DumpFile::path);
    }
    for (const auto& method : proposers().methods.all()) {
        if (!method->pluginFile.empty())
            paths.push_back(method->pluginFile);
    }
    return paths;
}

LayerRequest Session::requestFor(LayerId layer, bool compare) const
{
    const auto sliceOf = [&](LayerId id, const LayerRecipe& its) {
        return LayerSlice{id, plan().selection, plan().entryOf(graph().nameOf(id)).axes, its.smoothing};
    };
    const LayerRecipe recipe = recipeOf(units(), layer);
    LayerRequest request{
        .slice = sliceOf(layer, recipe), .unit = units().unitOf(layer), .heldOut = m_heldOut.activations};
    if (const LayerId owner = units().ownerOf(layer); owner != layer)
        request.owner = sliceOf(owner, recipeOf(units(), owner));
    const Recipe& asked = recipe.asked;
    if (recipe.hasWeights() && (plan().placement == Placement::Compute || asked.weights != Recipe{}.weights))
        request.weights = asked.weights;
    request.channelMeans = asked.biasCorrection && recipe.canCorrectBias();
    request.maySmooth = !asked.smoothing.isOn() && recipe.canSmooth();
    // Neither the targets nor the ONNX models that `apply` writes have run-time scales.
    request.mayBeDynamic = !plan().target && dump().operators.empty();
    request.fallback = plan().fallback();
    const Sensitivity& sensitivity = m_attachments.sensitivity();
    if (const auto harm = sensitivity.find(graph().nameOf(request.ownerOrSelf().id)); harm != sensitivity.end())
        request.harm = harm->second;
    const ScaleUnit& unit = request.unit;
    for (const std::string& label : compare ? plan().compared : std::span<const std::string>()) {
        if (Proposer proposer = proposers().find(label); unit.scheme.isCalibrated() || proposer.file())
            request.proposers.push_back(std::move(proposer));
    }
    if (!unit.choice.range() && std::ranges::count(request.proposers, unit.choice) == 0)
        request.proposers.push_back(unit.choice);
    if (unit.manual)
        request.proposers.push_back(Proposer::byHand(*unit.manual));
    return request;
}

Plan Session::planAfter(const std::function<void(PlanEditor&)>& edit, Losses* losses) const
{
    Plan copy = plan();
    PlanEditor editor(copy, graph(), proposers());
    edit(editor);
    const Losses lost = settleEdit(units(), copy, graphFor(copy), proposers());
    if (losses)
        std::ranges::copy(lost, std::back_inserter(*losses));
    return copy;
}

bool Session::needsDumpFor(const Plan& plan) const
{
    const Selection& held = m_plan->selection;
    const auto movesAnAxis = [&](const auto& entry) {
        return entry.second.axes != Axes{} && entry.second.axes != m_plan->entryOf(entry.first).axes;
    };
    return activations().stored() &&
           (!std::ranges::includes(held.excludedSamples, plan.selection.excludedSamples) ||
            (plan.selection.ignoreMasks && !held.ignoreMasks) || std::ranges::any_of(plan.layers, movesAnAxis));
}

Session Session::withPlan(std::shared_ptr<const Plan> plan) const
{
    Session next = *this;
    next.setPlan(std::move(plan));
    return next;
}

Session Session::edited(const std::function<void(PlanEditor&)>& edit, Losses* losses) const
{
    return withPlan(std::make_shared<Plan>(planAfter(edit, losses)));
}

Session Session::adopting(Plan plan, uint64_t formerSampleCount) const
{
    Session next = *this;
    next.m_adaptation = adaptPlan(plan, formerSampleCount, dump(), graphFor(plan));
    next.setPlan(std::make_shared<Plan>(std::move(plan)));
    return next;
}

Session Session::withMethods(const MethodRegistry& methods) const
{
    Session next = *this;
    next.setProposers(methods);
    return next;
}

Attachments Session::readAttachments(const AttachedFiles& files) const
{
    return m_attachments.with(files, dump(), Attachments::IfUnreadable::Throw);
}

HeldOut Session::openHeldOut(std::vector<Path> inputs, const std::stop_token& stop) const
{
    HeldOut heldOut{std::move(inputs)};
    if (!heldOut.inputs.empty())
        heldOut.activations = std::make_shared<Activations>(heldOut.inputs, m_inputs.reading,
                                                            CacheBudget{m_budget.summaries / 4}, stop);
    return heldOut;
}

Session Session::with(Attachments attachments) const
{
    Session next = *this;
    next.m_inputs.attached = attachments.files();
    next.m_attachments = std::move(attachments);
    next.setProposers(proposers().methods);
    return next;
}

Session Session::with(HeldOut heldOut) const
{
    Session next = *this;
    next.m_inputs.heldOut = heldOut.inputs;
    next.m_heldOut = std::move(heldOut);
    return next;
}

Session Session::with(ModelSource model) const
{
    Session next = *this;
    next.m_inputs.model = std::move(model);
    return next;
}

void Session::setProposers(const MethodRegistry& methods)
{
    m_proposers = std::make_shared<Proposers>(Proposers{methods, m_attachments.imports()});
    setPlan(m_plan);
}

void Session::setPlan(std::shared_ptr<const Plan> plan)
{
    m_plan = std::move(plan);
    m_units = std::make_shared<Units>(*m_plan, graphFor(*m_plan), *m_proposers);
}

void compareWhatApplies(Plan& plan, const Dump& dump)
{
    if (dump.hasImportance && plan.scheme.granularity.perTensor() && plan.scheme.isCalibrated())
        plan.setCompared(std::string(outputMseId), true);
}

} // namespace calibscope
