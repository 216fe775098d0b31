// The objective that all KL methods share; they differ in their bins, cuts and groups.
//
// For a cut at bin i, P is the histogram below i with everything beyond folded into its last bin. Q spreads each
// group's count evenly over the group's non-empty bins. With N = sum P and M = sum Q,
//     KL(P, Q) = (sum P ln P - sum P ln Q) / N + ln(M / N).
// Q is constant within a group, so prefix sums give the whole in one step for each group rather than each bin.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace calibscope {

class FoldedDivergence {
public:
    explicit FoldedDivergence(std::span<const uint64_t> counts);

    double countBelow(int cut) const { return m_count[static_cast<size_t>(cut)]; }
    double total() const { return m_count.back(); }

    /// Bin j is in group `j * groups / cut`. If the last bin is empty and values lie beyond it, its Q is
    /// `emptyLastBin`, so that 0 makes the result infinite.
    double evenGroups(int cut, int groups, double emptyLastBin = 0);

    /// Groups of `cut / groups` bins, the last of which takes the remainder too.
    double equalGroups(int cut, int groups);

    /// Results closer than this are equal but for rounding.
    static constexpr double noise = 1e-12;

private:
    double groupTerm(size_t start, size_t end);
    double combine(size_t cut, size_t lastGroupStart, double groupTerms, double emptyLastBin) const;

    std::vector<double> m_count; ///< Prefix sums of h, of h > 0, and of h ln h.
    std::vector<double> m_nonEmpty;
    std::vector<double> m_selfTerm;
    std::vector<std::vector<double>> m_groupTerms; ///< By width and start: cuts share most of their groups.
};

} // namespace calibscope
