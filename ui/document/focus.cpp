#include "ui/document/focus.h"
#include "ui/common/text.h"

#include <algorithm>

namespace calibscope::ui {

Focus::Focus(const Inputs& inputs, const Plan& plan, Calibration& calibration)
    : m_inputs(inputs), m_plan(plan), m_calibration(calibration)
{
    connect(&m_detailLane, &JobLane::failed, this, &Focus::failed);
    connect(&m_channelLane, &JobLane::failed, this, &Focus::failed);
}

void Focus::restart(const std::string& layerName)
{
    cancel();
    m_layer.reset();
    m_detail.reset();
    m_selected.clear();
    m_sample.reset();
    if (m_inputs.source)
        return setLayer(m_inputs.source->findLayer(layerName).value_or(0));
    setDetail(nullptr);
    emit layerChanged();
}

void Focus::update()
{
    if (!m_layer)
        return;
    m_preview.reset();
    if (!m_detail || isOutdated() || m_detail->result.request.exact)
        request(false);
    else
        m_detailLane.cancel();
    gatherCandidates();
}

void Focus::cancel()
{
    m_detailLane.cancel();
    m_channelLane.cancel();
}

std::string Focus::layerName() const
{
    return m_layer ? m_inputs.source->dump().layers[*m_layer].info.name : "";
}

void Focus::setLayer(size_t layer)
{
    if (m_layer == layer)
        return;
    m_layer = layer;
    m_preview.reset();
    m_tail.reset();
    m_channel.reset();
    m_channelLane.cancel();
    m_channelDistribution.reset();
    m_detail.reset();
    request(false);
    setDetail(nullptr);
    emit layerChanged();
    emit marksChanged();
}

LayerNames Focus::selectedNames() const
{
    LayerNames names;
    for (const size_t layer : m_selected)
        names.push_back(m_inputs.source->dump().layers[layer].info.name);
    if (names.empty() && m_layer)
        names.push_back(layerName());
    return names;
}

void Focus::setSelected(std::vector<size_t> layers)
{
    std::ranges::sort(layers);
    m_selected = std::move(layers);
    emit selectionChanged();
}

bool Focus::isOutdated() const
{
    if (!m_detail)
        return false;
    LayerRequest wanted = requestFor(*m_inputs.source, m_plan, m_detail->result.request.view.layer, true);
    wanted.exact = m_detail->result.request.exact;
    return wanted != m_detail->result.request;
}

const Candidate* Focus::chosen() const
{
    const std::string label = m_preview ? std::string(manualLabel) : m_plan.methodFor(layerName());
    const auto found = std::ranges::find(m_candidates, label, &Candidate::label);
    return found != m_candidates.end() ? &*found : nullptr;
}

void Focus::preview(std::optional<Range> range)
{
    m_preview = range;
    gatherCandidates();
}

void Focus::measureExactly()
{
    if (m_layer && m_inputs.source->stored())
        emit failed(shown(needsDumpText("Measuring exactly") + '.'));
    else if (m_layer)
        request(true);
}

void Focus::request(bool exact)
{
    LayerRequest wanted = requestFor(*m_inputs.source, m_plan, *m_layer, true);
    wanted.exact = exact;
    // Exact figures are for the eye only. An export has the estimates, as the command line's does.
    const auto earlier = m_detail && !m_detail->result.request.exact ? m_detail : nullptr;
    m_detailLane.start([this, inputs = m_inputs, wanted, earlier](const JobLane::Job& job) {
        Analysis analysis = inputs.analysis(job.stop);
        analysis.previous = [&](size_t) { return earlier ? &earlier->result : nullptr; };
        analyze(analysis, {&wanted, 1}, [&](LayerDetail made) {
            job.post([this, detail = std::make_shared<LayerDetail>(std::move(made))] {
                const bool otherValues = m_detail && m_detail->result.request.view != detail->result.request.view;
                const bool sameAxis =
                    m_detail && m_detail->info.axes[AxisRole::Channel] == detail->info.axes[AxisRole::Channel];
                setDetail(detail);
                if (otherValues)
                    setChannel(sameAxis ? m_channel : std::nullopt);
                m_calibration.offer(detail->result);
            });
        });
    });
}

void Focus::setDetail(std::shared_ptr<const LayerDetail> detail)
{
    m_detail = std::move(detail);
    m_candidates.clear();
    emit detailChanged();
    gatherCandidates();
}

void Focus::gatherCandidates()
{
    m_candidates = m_detail ? m_detail->result.candidates : std::vector<Candidate>();
    const auto manual = m_preview ? m_preview : m_plan.choicesFor(layerName()).manual;
    if (!m_candidates.empty() && manual != m_detail->result.request.manual) {
        std::erase_if(m_candidates, [](const Candidate& candidate) { return candidate.label == manualLabel; });
        if (manual)
            m_candidates.push_back(manualCandidate(judged(), m_detail->result.request.scheme, *manual));
    }
    emit candidatesChanged();
}

void Focus::setTail(std::optional<Range> kept)
{
    m_tail = kept;
    emit marksChanged();
}

void Focus::setChannel(std::optional<uint64_t> channel)
{
    m_channel = m_layer ? channel : std::nullopt;
    m_channelDistribution.reset();
    m_channelLane.cancel();
    if (m_channel) {
        LayerRequest wanted{requestFor(*m_inputs.source, m_plan, *m_layer, false).view};
        wanted.view.selection.channel = channel;
        m_channelLane.start([this, inputs = m_inputs, wanted](const JobLane::Job& job) {
            Analysis analysis = inputs.analysis(job.stop);
            analysis.heldOut = nullptr;
            analyze(analysis, {&wanted, 1}, [&](const LayerDetail& detail) {
                if (detail.result.failure)
                    throw Error(detail.result.failure->cause, detail.result.failure->message);
                job.post([this, distribution = detail.distribution] {
                    m_channelDistribution = distribution;
                    emit marksChanged();
                });
            });
        });
    }
    emit marksChanged();
}

void Focus::setSample(std::optional<uint64_t> sample)
{
    m_sample = sample;
    emit marksChanged();
}

} // namespace calibscope::ui
