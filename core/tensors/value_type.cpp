#include "core/tensors/value_type.h"

#include "core/base/text.h"

#include <algorithm>
#include <array>

namespace calibscope {
namespace {

struct Traits {
    std::string_view name;
    size_t size;
    std::array<std::string_view, 4> otherNames;
};

/// In the order of ValueType.
constexpr std::array<Traits, 14> allTraits{{
    {"fp8-e4m3", 1, {"float8_e4m3fn", "float8e4m3fn", "e4m3", "f8_e4m3"}},
    {"fp8-e5m2", 1, {"float8_e5m2", "float8e5m2", "e5m2", "f8_e5m2"}},
    {"float16", 2, {"half", "fp16", "f16"}},
    {"bfloat16", 2, {"bf16"}},
    {"float32", 4, {"fp32", "f32"}},
    {"float64", 8, {"double", "f64"}},
    {"int8", 1},
    {"uint8", 1},
    {"int16", 2},
    {"uint16", 2},
    {"int32", 4},
    {"uint32", 4},
    {"int64", 8},
    {"uint64", 8},
}};

} // namespace

size_t sizeOf(ValueType type)
{
    return allTraits[static_cast<size_t>(type)].size;
}

bool isInteger(ValueType type)
{
    return type >= ValueType::Int8;
}

bool fitsFloat(ValueType type)
{
    return sizeOf(type) <= 2 || type == ValueType::Float32;
}

std::string_view nameOf(ValueType type)
{
    return allTraits[static_cast<size_t>(type)].name;
}

std::optional<ValueType> valueTypeNamed(std::string_view name)
{
    // Python's str() of a type wraps the name: "torch.bfloat16", "<dtype: 'bfloat16'>".
    std::string word = asciiLower(name);
    word.erase(word.find_last_not_of("'\">) ") + 1);
    word.erase(0, word.find_last_of(".'\"( ") + 1);
    for (size_t i = 0; i < allTraits.size() && !word.empty(); ++i) {
        if (allTraits[i].name == word || std::ranges::count(allTraits[i].otherNames, word) > 0)
            return static_cast<ValueType>(i);
    }
    return std::nullopt;
}

} // namespace calibscope
