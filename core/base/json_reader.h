// Reading JSON that people edit by hand and merge in git: strict, and saying where it stopped.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <ranges>
#include <stdexcept>
#include <string>
#include <vector>

namespace calibscope {

/// The content is not what its format demands. The message is a clause, such as "layers.fc must be an object".
class Malformed : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// A place in a JSON text. A key that is absent or null takes its default. All that can fail throws Malformed.
class JsonNode {
    // Before its callers, which deduce their types from it.
    auto itemsUpTo(size_t count) const
    {
        return std::views::iota(size_t{0}, count) |
               std::views::transform([list = *this](size_t index) { return list.itemOrSelf(index); });
    }

public:
    enum class Tolerance {
        None,
        Entries, ///< A repeated key, or Python's NaN or Infinity, fails only where its value is read.
    };

    /// `text` is UTF-8. Comments are allowed.
    static JsonNode parse(std::string_view text, Tolerance tolerance = Tolerance::None);

    /// "layers.fc.scale[2]".
    std::string where() const;

    explicit operator bool() const;
    bool isObject() const;
    bool isList() const;
    bool isText() const;
    bool isNumber() const;
    bool isRepeated() const;

    JsonNode operator[](const std::string& key) const;
    /// Sorted by key, and no more than `most`.
    void forEachMember(const std::function<void(const std::string& key, const JsonNode& value)>& take,
                       size_t most = SIZE_MAX) const;
    /// Each item is made when it is reached, since a list may have millions.
    auto items() const { return itemsUpTo(itemCount(false)); }
    /// The items of a list, or else the value itself.
    auto oneOrMore() const { return itemsUpTo(itemCount(true)); }

    std::string text() const;
    std::vector<std::string> names() const;
    bool flag(bool byDefault = false) const;
    double number() const;
    /// A number as it is written, for ids that a double cannot hold.
    std::string digits() const;
    double number(double least, double most) const;

    template <typename Integer>
    std::optional<Integer> integer(double least, double most) const
    {
        return *this ? std::optional(static_cast<Integer>(wholeNumber(least, most))) : std::nullopt;
    }

    /// A misspelt key must not pass for a default.
    void allowKeys(std::initializer_list<std::string_view> known) const;
    /// Checks "format" and "version" at the top of one of our own files.
    void requireFormat(std::string_view name, int newestVersion) const;
    void require(bool holds, std::string_view wanted) const;
    [[noreturn]] void reject(std::string_view problem) const;

private:
    struct Place;

    explicit JsonNode(std::shared_ptr<const Place> place);
    const nlohmann::json& value() const;
    size_t itemCount(bool oneOrMore) const;
    JsonNode itemOrSelf(size_t index) const;
    double wholeNumber(double least, double most) const;

    std::shared_ptr<const Place> m_place;
};

} // namespace calibscope
