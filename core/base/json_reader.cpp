#include "core/base/json_reader.h"

#include "core/base/text.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <cmath>
#include <set>

namespace calibscope {
namespace {

using nlohmann::json;

/// Finds what the parser would let pass. Its own callback would take time quadratic in the number of keys.
class Checker final : public json::json_sax_t {
public:
    bool null() override { return true; }
    bool boolean(bool) override { return true; }
    bool number_integer(number_integer_t) override { return true; }
    bool number_unsigned(number_unsigned_t) override { return true; }
    bool number_float(number_float_t, const string_t&) override { return true; }
    bool string(string_t&) override { return true; }
    bool binary(binary_t&) override { return true; }
    bool start_object(size_t) override { return enter(); }
    bool start_array(size_t) override { return enter(); }
    bool end_object() override { return leave(); }
    bool end_array() override { return leave(); }

    bool key(string_t& name) override
    {
        if (!m_keys.back().insert(name).second)
            throw Malformed(fmt::format("the key \"{}\" stands twice", name));
        return true;
    }

    bool parse_error(size_t, const std::string&, const json::exception& error) override
    {
        const std::string_view message = error.what();
        throw Malformed(
            validUtf8(fmt::format("it is not valid JSON: {}", message.substr(message.find("] ") + 2))));
    }

private:
    bool enter()
    {
        constexpr size_t deepest = 16;
        if (m_keys.size() > deepest)
            throw Malformed("it is nested too deeply");
        m_keys.emplace_back();
        return true;
    }

    bool leave()
    {
        m_keys.pop_back();
        return true;
    }

    std::vector<std::set<std::string>> m_keys;
};

} // namespace

JsonNode::JsonNode(std::shared_ptr<const json> json, std::string where)
    : m_json(std::move(json)), m_where(std::move(where))
{}

JsonNode JsonNode::parse(std::string_view text)
{
    Checker checker;
    json::sax_parse(text, &checker, json::input_format_t::json, true, true);
    return {std::make_shared<json>(json::parse(text, nullptr, true, true)), ""};
}

JsonNode JsonNode::child(const json& json, const std::string& key) const
{
    return {{m_json, &json}, m_where.empty() ? key : m_where + "." + key};
}

JsonNode::operator bool() const
{
    return !m_json->is_null();
}

bool JsonNode::isObject() const
{
    return m_json->is_object();
}

bool JsonNode::isList() const
{
    return m_json->is_array();
}

bool JsonNode::isText() const
{
    return m_json->is_string();
}

bool JsonNode::isNumber() const
{
    return m_json->is_number();
}

JsonNode JsonNode::operator[](const std::string& key) const
{
    static const json absent;
    const auto found = m_json->find(key);
    return child(found != m_json->end() ? *found : absent, key);
}

std::vector<std::pair<std::string, JsonNode>> JsonNode::members() const
{
    require(isObject() || !*this, "an object");
    std::vector<std::pair<std::string, JsonNode>> all;
    for (const auto& item : m_json->items())
        all.emplace_back(item.key(), child(item.value(), item.key()));
    return all;
}

std::vector<JsonNode> JsonNode::items() const
{
    require(isList() || !*this, "a list");
    std::vector<JsonNode> all;
    for (const json& item : *m_json)
        all.push_back({{m_json, &item}, fmt::format("{}[{}]", m_where, all.size())});
    return all;
}

std::vector<JsonNode> JsonNode::oneOrMore() const
{
    require(!isList() || !m_json->empty(), "a list that is not empty");
    return isList() ? items() : std::vector{*this};
}

std::string JsonNode::text() const
{
    require(isText() || !*this, "text");
    return *this ? m_json->get<std::string>() : "";
}

std::vector<std::string> JsonNode::names() const
{
    std::vector<std::string> all;
    for (const JsonNode& item : items()) {
        all.push_back(item.text());
        item.require(!all.back().empty(), "a name");
    }
    return all;
}

bool JsonNode::flag(bool byDefault) const
{
    require(m_json->is_boolean() || !*this, "true or false");
    return *this ? m_json->get<bool>() : byDefault;
}

double JsonNode::number() const
{
    require(isNumber(), "a number");
    return m_json->get<double>();
}

std::string JsonNode::digits() const
{
    require(isNumber(), "a number");
    return m_json->dump();
}

double JsonNode::number(double least, double most) const
{
    if (!isNumber() || number() < least || number() > most)
        reject(fmt::format("must be a number from {:g} to {:g}", least, most));
    return number();
}

double JsonNode::wholeNumber(double least, double most) const
{
    const double value = number(least, most);
    require(value == std::floor(value), "a whole number");
    return value;
}

void JsonNode::allowKeys(std::initializer_list<std::string_view> known) const
{
    for (const auto& [key, value] : members()) {
        if (std::ranges::count(known, key) == 0)
            reject(fmt::format("has the unknown key \"{}\"", key));
    }
}

void JsonNode::requireFormat(std::string_view name, int newestVersion) const
{
    const JsonNode& root = *this;
    require(isObject(), "an object");
    root["format"].require(root["format"].text() == name, fmt::format("\"{}\"", name));
    root["version"].require(bool(root["version"]), "given");
    if (const int version = *root["version"].integer<int>(1, 1e9); version > newestVersion) {
        throw Malformed(fmt::format("it has format version {}, but this calibscope reads up to version {}. "
                                    "Upgrade calibscope to open it",
                                    version, newestVersion));
    }
}

void JsonNode::require(bool holds, std::string_view wanted) const
{
    if (!holds)
        reject(fmt::format("must be {}", wanted));
}

void JsonNode::reject(std::string_view problem) const
{
    throw Malformed(fmt::format("{} {}", m_where.empty() ? "its top level" : m_where, problem));
}

} // namespace calibscope
