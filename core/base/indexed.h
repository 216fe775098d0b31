#pragma once

#include <cstddef>
#include <ranges>
#include <type_traits>
#include <vector>

namespace calibscope {

/// Ids are enumerations without names, so that one kind cannot pass for another, or for a count.
template <typename Id>
    requires std::is_enum_v<Id>
constexpr size_t indexOf(Id id)
{
    return static_cast<size_t>(id);
}

/// The first `count` ids.
template <typename Id>
auto idsBelow(size_t count)
{
    return std::views::iota(size_t{0}, count) |
           std::views::transform([](size_t index) { return static_cast<Id>(index); });
}

/// A vector that only its own kind of id can index.
template <typename Id, typename Value>
class Indexed : public std::vector<Value> {
    using Base = std::vector<Value>;

public:
    using Base::Base;
    explicit Indexed(Base values) : Base(std::move(values)) {}

    decltype(auto) operator[](Id id) { return Base::operator[](indexOf(id)); }
    decltype(auto) operator[](Id id) const { return Base::operator[](indexOf(id)); }
    auto ids() const { return idsBelow<Id>(this->size()); }
};

} // namespace calibscope
