// Which scale units should leave 8 bits: those that take the most predicted error away for the least work.
#pragma once

#include "core/plan/units.h"

namespace calibscope {

/// Neither is needed. With both, the share is never exceeded.
struct Budget {
    std::optional<double> maxError;
    std::optional<double> maxShare;
};

/// A sum of shares may exceed the budget by this much, from rounding.
constexpr double shareTolerance = 1e-12;

/// "0.1" or "10%", from 0 to `most`. Throws UsageError, which names `what`.
double parseFraction(std::string_view text, std::string_view what, double most);

struct FallbackPoint {
    double share = 0; ///< Of the work, with what has left 8 bits by hand.
    double error = 0;
    /// The first layer of each unit that the planner moves. On a curve, only those that this point adds.
    std::vector<LayerId> layers;
};

/// What moving a unit takes off the square of the model's predicted error.
struct UnitGain {
    LayerId layer{};
    double squared = 0;
};

/// Work is multiply-adds, or values if the dump records none. It keeps no reference to its arguments.
class Planner {
public:
    /// `units` are without the planner's earlier choices, and `squaredError` is the model's under them.
    Planner(const Dump& dump, const Units& units, double squaredError, std::span<const UnitGain> gains);

    /// From no move to all, one unit at a time. The share rises, and the error falls.
    const std::vector<FallbackPoint>& curve() const { return m_curve; }
    /// The first point that is within the error. Where the share ends the curve before that, later units that
    /// still fit are added, so the result may lie below it.
    FallbackPoint within(const Budget& budget) const;
    /// The point of the moves whose units are among these layers.
    FallbackPoint with(std::span<const LayerId> sortedLayers) const;

private:
    struct Move {
        UnitGain gain;
        std::vector<size_t> kernels; ///< They leave 8 bits with it. A convolution belongs to both of its ends.
    };

    double costOf(const Move& move, const std::vector<bool>& left) const;
    void take(const Move& move, std::vector<bool>& left, FallbackPoint& point) const;

    std::vector<double> m_work; ///< Each kernel's share.
    std::vector<bool> m_leftByHand;
    std::vector<Move> m_moves; ///< The best first.
    std::vector<FallbackPoint> m_curve;
};

/// Whether the planner may move the layer's unit: it has fewer than 16 bits, and no scheme or range of its own.
bool isOpenToPlanner(const Units& units, LayerId layer);

} // namespace calibscope
