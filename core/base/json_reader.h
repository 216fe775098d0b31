// Reading JSON that people edit by hand and merge in git: strict, and saying where it stopped.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <memory>
#include <optional>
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
public:
    /// `text` is UTF-8. Comments are allowed; a key that stands twice is not.
    static JsonNode parse(std::string_view text);

    explicit operator bool() const;
    bool isObject() const;
    bool isList() const;
    bool isText() const;
    bool isNumber() const;

    JsonNode operator[](const std::string& key) const;
    /// Sorted by key.
    std::vector<std::pair<std::string, JsonNode>> members() const;
    std::vector<JsonNode> items() const;
    /// The items of a list, or else the value itself.
    std::vector<JsonNode> oneOrMore() const;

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
    JsonNode(std::shared_ptr<const nlohmann::json> json, std::string where);
    JsonNode child(const nlohmann::json& json, const std::string& key) const;
    double wholeNumber(double least, double most) const;

    std::shared_ptr<const nlohmann::json> m_json; ///< Shares ownership of the whole text.
    std::string m_where;
};

} // namespace calibscope
