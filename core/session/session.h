// An open project. The window, the command line and the report all work from one of these.
#pragma once

#include "core/analysis/analysis.h"
#include "core/analysis/cache.h"
#include "core/plan/adaptation.h"
#include "core/session/project.h"

namespace calibscope {

/// A second dump, on which the scales are measured too.
struct HeldOut {
    std::vector<Path> inputs;
    std::shared_ptr<const Activations> activations; ///< Null if there is none, or it cannot be opened.
    std::string failure;

    bool operator==(const HeldOut&) const = default;
};

/// Immutable, and cheap to copy: a job keeps its own, so nothing changes under it. A change gives a new session
/// that shares the rest, the cache included.
class Session {
public:
    /// Opens the dump, and adapts the plan to it. The project's other files only give a warning if they cannot be
    /// read. Throws Error and Cancelled.
    Session(const Project& project, const MethodRegistry& methods, const CacheBudget& budget,
            const std::stop_token& stop = {});

    const ProjectInputs& inputs() const { return m_inputs; }
    /// As it would be saved.
    Project project() const { return {m_inputs, plan(), dump().sampleCount}; }
    const Activations& activations() const { return *m_activations; }
    const Dump& dump() const { return m_activations->dump(); }
    /// With the ties that hold under the plan's placement.
    const Graph& graph() const { return m_units->graph(); }
    /// Null if there is none.
    const Activations* heldOut() const { return m_heldOut.activations.get(); }
    const Attachments& attachments() const { return m_attachments; }
    const Proposers& proposers() const { return *m_proposers; }
    const Plan& plan() const { return *m_plan; }
    const std::shared_ptr<const Plan>& sharedPlan() const { return m_plan; }
    const Units& units() const { return *m_units; }

    /// Whether there is anything to predict the model's error from.
    bool predicts() const;

    /// What the plan lost because the dump has changed.
    const std::optional<Warning>& adaptation() const { return m_adaptation; }
    /// That, and what is wrong with the files beside the dump.
    std::vector<Warning> openingWarnings() const;
    /// Every file that an output must not replace.
    std::vector<Path> inputFiles() const;

    /// What the plan asks of a layer: its unit's choice and, with `compare`, the compared methods too.
    LayerRequest requestFor(LayerId layer, bool compare) const;

    /// A copy of the plan, after `edit`. `losses` gets the choices that the edit leaves without meaning.
    Plan planAfter(const std::function<void(PlanEditor&)>& edit, Losses* losses = nullptr) const;
    /// Whether the plan selects values that these summary files do not hold apart.
    bool needsDumpFor(const Plan& plan) const;

    /// The plan must fit the dump, as those from `planAfter` do.
    Session withPlan(std::shared_ptr<const Plan> plan) const;
    Session edited(const std::function<void(PlanEditor&)>& edit, Losses* losses = nullptr) const;
    /// For a plan that was made for another dump, or an earlier state of this one.
    Session adopting(Plan plan, uint64_t formerSampleCount) const;
    Session withMethods(const MethodRegistry& methods) const;

    /// These two read files, and throw Error and Cancelled. The window runs them in a job, and gives the result to
    /// whichever session is current by then.
    Attachments readAttachments(const AttachedFiles& files) const;
    HeldOut openHeldOut(std::vector<Path> inputs, const std::stop_token& stop = {}) const;
    Session with(Attachments attachments) const;
    Session with(HeldOut heldOut) const;
    Session with(ModelSource model) const;

private:
    const Graph& graphFor(const Plan& plan) const { return m_activations->graph(placedRolesOf(plan)); }
    void setProposers(const MethodRegistry& methods);
    void setPlan(std::shared_ptr<const Plan> plan);

    ProjectInputs m_inputs;
    CacheBudget m_budget;
    std::shared_ptr<const Activations> m_activations;
    HeldOut m_heldOut;
    Attachments m_attachments;
    std::shared_ptr<const Proposers> m_proposers;
    std::shared_ptr<const Plan> m_plan;
    std::shared_ptr<const Units> m_units; ///< Refers to the plan, the graph and the proposers.
    std::optional<Warning> m_adaptation;
};

/// For a dump that opens without a project: adds the methods that only this dump makes worth comparing.
void compareWhatApplies(Plan& plan, const Dump& dump);

} // namespace calibscope
