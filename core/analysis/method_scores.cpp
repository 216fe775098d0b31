#include "core/analysis/method_scores.h"

#include <algorithm>
#include <cmath>

namespace calibscope {
namespace {

/// Infinite where there is no error.
std::optional<double> rankingSqnr(const Candidate* candidate)
{
    if (!candidate || !candidate->hasNumbers() || candidate->metrics.signal == 0)
        return std::nullopt;
    return candidate->metrics.sqnrDb().value_or(HUGE_VAL);
}

} // namespace

double medianOfSorted(std::span<const double> values)
{
    return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

std::vector<MethodScore> scoreMethods(std::span<const std::string> labels, const Results& results)
{
    std::vector<MethodScore> scores(labels.size());
    std::vector<std::vector<double>> values(labels.size());
    std::vector<std::optional<double>> sqnr(labels.size());
    for (const SharedResult& result : results) {
        if (result->request.owner)
            continue;
        std::ranges::transform(labels, sqnr.begin(),
                               [&](const auto& label) { return rankingSqnr(result->find(label)); });
        const auto top = labels.empty() ? std::nullopt : std::ranges::max(sqnr);
        const auto leads = [&](std::optional<double> value) {
            return value && *value >= *top - MethodScore::tieDb;
        };
        const bool shared = std::ranges::count_if(sqnr, leads) > 1;
        for (size_t i = 0; i < labels.size(); ++i) {
            if (sqnr[i])
                values[i].push_back(*sqnr[i]);
            if (leads(sqnr[i]))
                ++(shared ? scores[i].tied : scores[i].best);
        }
    }
    const auto finite = [](double value) { return std::isfinite(value) ? std::optional(value) : std::nullopt; };
    for (size_t i = 0; i < labels.size(); ++i) {
        scores[i].label = labels[i];
        scores[i].served = values[i].size();
        scores[i].predicted = modelErrorOf(results, labels[i]);
        if (values[i].empty())
            continue;
        std::ranges::sort(values[i]);
        scores[i].medianSqnrDb = finite(medianOfSorted(values[i]));
        scores[i].worstSqnrDb = finite(values[i].front());
    }
    const auto countedBy = [](const MethodScore& score) { return score.predicted.value_or(ModelError{}).counted; };
    const size_t most = scores.empty() ? 0 : countedBy(std::ranges::max(scores, {}, countedBy));
    for (MethodScore& score : scores) {
        if (score.predicted && score.predicted->unknown > 0 && countedBy(score) < most)
            score.predicted.reset();
    }
    return scores;
}

} // namespace calibscope
