#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <vector>

namespace calibscope {

/// What each channel of a smoothed layer is divided by. Empty for a layer that is not smoothed. Cheap to copy.
struct Factors {
    std::shared_ptr<const std::vector<float>> shared; ///< Positive and finite.
    std::optional<double> alpha;                      ///< What they were made with. A file need not say.
    size_t axis = 0;

    explicit operator bool() const { return shared != nullptr; }
    std::span<const float> values() const { return shared ? *shared : std::span<const float>(); }
    size_t memoryUse() const { return values().size_bytes(); }

    bool hasValuesOf(const Factors& other) const
    {
        return shared == other.shared || std::ranges::equal(values(), other.values());
    }

    bool operator==(const Factors& other) const
    {
        return alpha == other.alpha && axis == other.axis && hasValuesOf(other);
    }
};

} // namespace calibscope
