// What reading a table of scales yields, whatever its format.
#pragma once

#include "core/base/json_reader.h"
#include "core/plan/proposer.h"

#include <map>
#include <set>

namespace calibscope {

/// Takes a table's entries one by one, so that one that cannot be used does not spoil the others.
class ScaleRules {
public:
    struct Unusable {
        std::string name; ///< Or its place in the file, if it has none.
        std::string reason;
    };

    /// A table may be far larger than the dump, so it keeps only the names of the entries that are not wanted.
    explicit ScaleRules(std::function<bool(const std::string&)> isWanted) : m_isWanted(std::move(isWanted)) {}

    /// `read` throws Malformed for an entry that breaks its format, and calls `refuse` for one that we do not
    /// support.
    void add(const std::string& name, const std::function<ScaleRule()>& read, size_t line = 0);
    /// For formats that hold an object with a member for each entry.
    void addMembers(const JsonNode& entries, const std::function<ScaleRule(const JsonNode&)>& read);
    /// For formats that hold a list of entries, each with its "name".
    void addNamed(const JsonNode& entry, ScaleRule (*read)(const JsonNode&));
    /// For an entry that is so malformed that it has no name.
    void skip(const std::string& place, const Malformed& problem);

    /// The table describes a whole model, so a layer without an entry stays float.
    void markComplete() { m_isComplete = true; }
    bool isComplete() const { return m_isComplete; }

    /// Throws Malformed unless some entry was well-formed.
    void requireAnEntry() const;

    const std::map<std::string, ScaleRule>& wanted() const { return m_wanted; }
    std::vector<std::string> takeUnwanted() { return std::move(m_unwanted); }
    const std::vector<Unusable>& unusable() const { return m_unusable; }

private:
    void noteUnusable(const std::string& name, const std::string& reason);

    std::function<bool(const std::string&)> m_isWanted;
    std::map<std::string, ScaleRule> m_wanted;
    std::vector<std::string> m_unwanted;
    std::vector<Unusable> m_unusable;
    size_t m_wellFormed = 0;
    bool m_isComplete = false;
    std::set<std::string> m_malformedNames;
    std::string m_firstProblem;
};

} // namespace calibscope
