// What is done to a model around its activations' scales: which tensors are quantized at all, and what happens to
// the products that read them.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

namespace calibscope {

enum class Placement {
    All,
    Compute, ///< Only what the target's integer kernels need.
};

/// How much of the imbalance between a layer's channels moves into the weights that read it.
struct Smoothing {
    enum Mode { Off, Auto, Fixed };

    Mode mode = Off;
    double alpha = 0; ///< From 0 to 1, if it is fixed.

    bool isOn() const { return mode != Off; }
    bool operator==(const Smoothing&) const = default;
};

enum class WeightType {
    Int8,     ///< Scaled so that x86 kernels without VNNI cannot overflow.
    Int8Full, ///< The whole range.
    Float,
};

constexpr std::array<WeightType, 3> weightTypes{WeightType::Int8, WeightType::Int8Full, WeightType::Float};

struct Recipe {
    Smoothing smoothing;
    WeightType weights = WeightType::Int8;
    bool biasCorrection = false;

    bool operator==(const Recipe&) const = default;
};

/// Some parts of a recipe: those that the user touched, or in which a layer departs from the document.
struct RecipeChange {
    std::optional<Smoothing> smoothing;
    std::optional<WeightType> weights;
    std::optional<bool> biasCorrection;

    Recipe appliedTo(const Recipe& recipe) const;
    bool operator==(const RecipeChange&) const = default;
};

/// As flags and files spell them. All throw UsageError.
Placement parsePlacement(std::string_view text);
Smoothing parseSmoothing(std::string_view text);
WeightType parseWeightType(std::string_view text);

std::string_view nameOf(Placement placement);
std::string nameOf(Smoothing smoothing);
std::string_view nameOf(WeightType type);

} // namespace calibscope
