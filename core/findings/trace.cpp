#include "core/findings/trace.h"

#include <fmt/core.h>

#include <algorithm>

namespace calibscope {
namespace {

/// Above this, a tensor is as good as 8 bits can make it.
constexpr double cleanDb = 35;
constexpr double oneBitDb = 6;
constexpr double harmfulDb = 26;

double orExact(std::optional<double> sqnr)
{
    return sqnr.value_or(HUGE_VAL);
}

/// A sound model may have jumps too, in tensors that hardly matter. So its output decides.
Severity severityOf(const Trace& trace)
{
    const double error = std::pow(10, -orExact(trace.outputSqnr()) / 20);
    return error >= 0.05 ? Severity::Serious : error >= 0.02 ? Severity::Warning : Severity::Hint;
}

bool isExplained(const TracedTensor& tensor)
{
    const double own = std::min(orExact(tensor.local), tensor.weight ? orExact(tensor.weight->inLayer) : HUGE_VAL);
    return tensor.masked || !tensor.fault.empty() || own <= orExact(tensor.accumulated) + oneBitDb;
}

/// Any ReLU or GELU may cost two bits, merely by taking away most of the signal.
bool isJump(const TracedTensor& tensor)
{
    return tensor.drop() >= (isExplained(tensor) ? 1 : 2.5) * oneBitDb && *tensor.accumulated < harmfulDb;
}

/// Sets the cause and the advice.
void explainJump(const TracedTensor& tensor, Observation& jump)
{
    const double ofWeight = tensor.weight ? orExact(tensor.weight->inLayer) : HUGE_VAL;
    const double ofRounding = orExact(tensor.local);
    if (tensor.masked) {
        jump.cause = "mask";
        jump.advice = "it holds an attention mask, which no scale can span; keep it float";
    } else if (!tensor.fault.empty()) {
        jump.cause = "fault";
        jump.advice = fmt::format("check its quantizer, since {}", tensor.fault);
    } else if (!isExplained(tensor)) {
        jump.cause = "amplified";
        jump.advice =
            "neither its rounding nor a weight explains that, so the operator amplifies earlier error, or "
            "the two models compute different things there";
    } else if (ofWeight < ofRounding + 0.5) {
        jump.cause = "weights";
        jump.advice = fmt::format("the cause is the {}weight {}, which alone leaves {:.1f} dB",
                                  tensor.weight->scales == 1 ? "per-tensor " : "", tensor.weight->name, ofWeight);
    } else {
        jump.cause = "rounding";
        jump.advice = fmt::format("the cause is this tensor's own scale, which alone leaves {:.1f} dB; compare it "
                                  "with the other candidates, smooth it, or keep it float",
                                  ofRounding);
    }
}

void findJumps(const Trace& trace, std::vector<Sighting>& found)
{
    for (const TracedTensor* tensor : trace.jumps()) {
        const std::string from = tensor->before ? fmt::format(" from {:.1f}", *tensor->before) : "";
        const std::string fall = tensor->isLost() ? "All signal is lost"
                                                  : fmt::format("The accumulated SQNR falls{} to {:.1f} dB", from,
                                                                *tensor->accumulated);
        Observation jump{std::string(errorJumpCode), severityOf(trace), tensor->drop(),
                         fmt::format("{}: {}", trace.model, fall)};
        explainJump(*tensor, jump);
        found.push_back({tensor->layer, tensor->name, std::move(jump)});
    }
}

void findHarmfulWeights(const Trace& trace, std::vector<Sighting>& found)
{
    for (const TracedTensor* tensor : trace.byWeightError()) {
        const TracedWeight& weight = *tensor->weight;
        if (orExact(weight.inLayer) >= std::min(harmfulDb, orExact(tensor->local) + 0.5))
            continue;
        Observation observation{std::string(weightErrorCode), severityOf(trace), -*weight.inLayer};
        if (weight.needsChannelScales()) {
            observation.cause = "per-tensor";
            observation.seen =
                fmt::format("{} has per-tensor weights. One scale for the {} channels of {} alone leaves "
                            "{:.1f} dB",
                            trace.model, weight.channels, weight.name, *weight.inLayer);
            observation.advice =
                fmt::format("quantize the weights per channel (per_channel=True in ONNX Runtime), "
                            "which takes this one from {:.1f} to {:.1f} dB",
                            *weight.sqnr, *weight.perChannel);
        } else {
            observation.seen = fmt::format("{}: Rounding the weight {} alone leaves {:.1f} dB", trace.model,
                                           weight.name, *weight.inLayer);
            observation.advice = "give it more bits, round it with error compensation, or keep it float";
        }
        found.push_back({tensor->layer, tensor->name, std::move(observation)});
    }
}

template <typename Keep, typename Rank>
std::vector<const TracedTensor*> ranked(const Trace& trace, Keep keep, Rank rank)
{
    std::vector<const TracedTensor*> tensors;
    for (const TracedTensor& tensor : trace.tensors) {
        if (keep(tensor))
            tensors.push_back(&tensor);
    }
    std::ranges::stable_sort(tensors, {}, [&](const TracedTensor* tensor) { return rank(*tensor); });
    return tensors;
}

} // namespace

double TracedTensor::drop() const
{
    // Below 0 dB there is nothing left to lose, but NaN or infinity is worse still.
    return std::clamp(orExact(before), 0.0, cleanDb) -
           (isLost() ? -cleanDb : std::clamp(orExact(accumulated), 0.0, cleanDb));
}

std::optional<double> Trace::outputSqnr() const
{
    const auto outputs = ranked(
        *this, [](const TracedTensor& tensor) { return tensor.isOutput; },
        [](const TracedTensor& tensor) { return orExact(tensor.accumulated); });
    return outputs.empty() ? tensors.back().accumulated : outputs.front()->accumulated;
}

std::vector<const TracedTensor*> Trace::jumps() const
{
    return ranked(*this, isJump, [](const TracedTensor& tensor) { return -tensor.drop(); });
}

std::vector<const TracedTensor*> Trace::byWeightError() const
{
    return ranked(
        *this, [](const TracedTensor& tensor) { return tensor.weight.has_value(); },
        [](const TracedTensor& tensor) {
            return std::pair(orExact(tensor.weight->inLayer), orExact(tensor.weight->sqnr));
        });
}

void findInTrace(const Trace& trace, std::vector<Sighting>& found)
{
    findHarmfulWeights(trace, found);
    findJumps(trace, found);
}

} // namespace calibscope
