#include "core/tensors/layer_info.h"

namespace calibscope {

std::string shapeText(const Shape& shape)
{
    std::string text;
    for (const uint64_t extent : shape)
        text.append(text.empty() ? "" : "×").append(extent == varyingExtent ? "?" : std::to_string(extent));
    return text;
}

std::string needsDumpText(std::string_view purpose)
{
    return std::string(purpose) + " needs the dump: a summary file does not hold the values";
}

std::optional<size_t> resolveAxis(int64_t axis, const Shape& shape)
{
    const auto rank = static_cast<int64_t>(shape.size());
    if (axis < -rank || axis >= rank)
        return std::nullopt;
    return static_cast<size_t>(axis < 0 ? axis + rank : axis);
}

} // namespace calibscope
