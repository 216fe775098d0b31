#include "ui/workbench/runs.h"

#include <ranges>

namespace calibscope::ui {

Run::Origin Run::Origin::of(const Session& session)
{
    Origin origin{
        session.plan(), session.inputs().attached, session.inputs().reading, {}, session.dump().sampleCount};
    std::ranges::transform(session.dump().files, std::back_inserter(origin.dump), &DumpFile::stamp);
    std::set<std::string> labels{origin.plan.method};
    for (const auto& [name, layer] : origin.plan.layers)
        labels.insert(layer.method);
    for (const std::string& label : labels)
        origin.chosen.push_back(session.proposers().find(label));
    return origin;
}

Runs::Runs(Document& document) : m_document(document)
{
    connect(&document, &Document::changed, this, [this] {
        const ProjectInputs inputs = m_document.isOpen() ? m_document.session().inputs() : ProjectInputs{};
        if (const std::pair subject(inputs.inputs, inputs.model.file);
            std::exchange(m_subject, subject) != subject) {
            m_runs.clear();
            m_pickedInput.reset();
            emit subjectChanged();
        }
        emit changed();
    });
}

void Runs::add(Run run)
{
    std::erase_if(m_runs, [&](const Run& earlier) { return earlier.file == run.file; });
    m_runs.push_back(std::move(run));
    select(m_runs.size() - 1);
}

void Runs::select(size_t run)
{
    m_selected = run;
    m_pickedInput.reset();
    emit changed();
}

const Run* Runs::mostRelevant() const
{
    const Run* latest = nullptr;
    for (const Run& run : m_runs | std::views::reverse) {
        if (run.origin && !isOutdated(run))
            return &run;
        latest = !latest && run.origin ? &run : latest;
    }
    return latest;
}

bool Runs::isOutdated(const Run& run) const
{
    if (!m_document.isOpen() || run.source != m_document.session().inputs().model)
        return true;
    if (!run.origin)
        return false;
    Run::Origin now = Run::Origin::of(m_document.session());
    const Run::Origin& then = *run.origin;
    // What is only compared changes no scale.
    now.plan.compared = then.plan.compared;
    return now.plan != then.plan || now.chosen != then.chosen || now.dump != then.dump ||
           now.reading != then.reading || now.attached.nameMap != then.attached.nameMap;
}

void Runs::pickInput(std::optional<size_t> input)
{
    m_pickedInput = input;
    const InputError* picked = input ? &selected()->measured.inputs[*input] : nullptr;
    const bool isInDump = picked && !picked->isHeldOut && picked->number < m_document.dump().sampleCount;
    m_document.focus().setSample(isInDump ? std::optional(picked->number) : std::nullopt);
    emit changed();
}

} // namespace calibscope::ui
