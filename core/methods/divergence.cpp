#include "core/methods/divergence.h"

#include <algorithm>
#include <cmath>

namespace calibscope {
namespace {

constexpr size_t widestRemembered = 32;
constexpr double unknown = -1;

double xLogY(double x, double y)
{
    return x > 0 ? x * std::log(y) : 0;
}

} // namespace

FoldedDivergence::FoldedDivergence(std::span<const uint64_t> counts)
    : m_count{0}, m_nonEmpty{0}, m_selfTerm{0}, m_groupTerms(widestRemembered + 1)
{
    for (const uint64_t whole : counts) {
        const auto count = static_cast<double>(whole);
        m_count.push_back(m_count.back() + count);
        m_nonEmpty.push_back(m_nonEmpty.back() + (count > 0 ? 1 : 0));
        m_selfTerm.push_back(m_selfTerm.back() + xLogY(count, count));
    }
}

double FoldedDivergence::groupTerm(size_t start, size_t end)
{
    const auto compute = [&] {
        const double count = m_count[end] - m_count[start];
        return xLogY(count, count / std::max(m_nonEmpty[end] - m_nonEmpty[start], 1.0));
    };
    if (end - start > widestRemembered)
        return compute();
    std::vector<double>& terms = m_groupTerms[end - start];
    if (terms.empty())
        terms.assign(m_count.size(), unknown);
    if (terms[start] == unknown)
        terms[start] = compute();
    return terms[start];
}

double FoldedDivergence::combine(size_t cut, size_t lastGroupStart, double groupTerms, double emptyLastBin) const
{
    const double beyond = total() - m_count[cut];
    const double lastP = total() - m_count[cut - 1];
    double lastQ = emptyLastBin;
    double sumQ = m_count[cut];
    if (m_count[cut] > m_count[cut - 1])
        lastQ = (m_count[cut] - m_count[lastGroupStart]) / (m_nonEmpty[cut] - m_nonEmpty[lastGroupStart]);
    else if (beyond > 0)
        sumQ += emptyLastBin;
    const double selfTerms = m_selfTerm[cut - 1] + xLogY(lastP, lastP);
    return (selfTerms - groupTerms - xLogY(beyond, lastQ)) / total() + std::log(sumQ / total());
}

double FoldedDivergence::evenGroups(int cut, int groups, double emptyLastBin)
{
    // Group g ends at ceil((g + 1) * cut / groups), stepped here without dividing.
    const auto bins = static_cast<size_t>(cut);
    const auto count = static_cast<size_t>(std::clamp(groups, 1, cut));
    const size_t width = bins / count;
    const size_t excess = bins % count;
    double terms = 0;
    size_t start = 0;
    for (size_t end = 0, carry = count - 1; end < bins;) {
        start = end;
        carry += excess;
        end += width + (carry >= count ? 1 : 0);
        carry -= carry >= count ? count : 0;
        terms += groupTerm(start, end);
    }
    return combine(bins, start, terms, emptyLastBin);
}

double FoldedDivergence::equalGroups(int cut, int groups)
{
    const auto width = static_cast<size_t>(cut / groups);
    const size_t lastStart = width * static_cast<size_t>(groups - 1);
    double terms = groupTerm(lastStart, static_cast<size_t>(cut));
    for (size_t start = 0; start < lastStart; start += width)
        terms += groupTerm(start, start + width);
    return combine(static_cast<size_t>(cut), lastStart, terms, 0);
}

} // namespace calibscope
