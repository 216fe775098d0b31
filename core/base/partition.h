#pragma once

#include <ranges>
#include <unordered_map>
#include <vector>

namespace calibscope {

/// The items, sorted into lists by their keys. Lists and items keep the order in which they first appear.
template <std::ranges::range Items, typename KeyOf>
auto partition(const Items& items, KeyOf keyOf)
{
    using Item = std::ranges::range_value_t<Items>;
    std::vector<std::vector<Item>> lists;
    std::unordered_map<std::invoke_result_t<KeyOf, const Item&>, size_t> places;
    for (const Item& item : items) {
        const auto [entry, isNew] = places.try_emplace(keyOf(item), lists.size());
        (isNew ? lists.emplace_back() : lists[entry->second]).push_back(item);
    }
    return lists;
}

} // namespace calibscope
