#include "core/formats/scale_rules.h"

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/base/text_limits.h"

#include <fmt/core.h>

namespace calibscope {

void ScaleRules::add(const std::string& name, const std::function<ScaleRule()>& read, size_t line)
{
    const auto refusal = [](const std::string& reason) {
        return [reason](const Scheme&) -> Proposal { refuse(reason); };
    };
    const bool repeats = m_wanted.contains(name);
    ScaleRule rule;
    try {
        if (repeats)
            throw Malformed(line > 0 ? fmt::format("line {} lists {} a second time", line, name)
                                     : fmt::format("it lists {} twice", name));
        rule = read();
        ++m_wellFormed;
    } catch (const Malformed& problem) {
        // Neither of two entries can be trusted.
        const bool isFirstProblem = m_malformedNames.insert(name).second;
        m_wellFormed -= repeats && isFirstProblem ? 1 : 0;
        skip(name, problem);
        rule = refusal(m_unusable.back().reason);
    } catch (const Error& error) {
        ++m_wellFormed;
        noteUnusable(name, error.what());
        rule = refusal(error.what());
    }
    if (m_isWanted(name))
        m_wanted[name] = std::move(rule);
    else
        m_unwanted.push_back(name);
}

void ScaleRules::addMembers(const JsonNode& entries, const std::function<ScaleRule(const JsonNode&)>& read)
{
    entries.forEachMember(
        [&](const std::string& name, const JsonNode& entry) { add(name, [&] { return read(entry); }); });
}

void ScaleRules::addNamed(const JsonNode& entry, ScaleRule (*read)(const JsonNode&))
{
    const JsonNode name = entry["name"];
    if (name.isText() && !name.text().empty())
        add(name.text(), [&] { return read(entry); });
    else
        skip(entry.where(), Malformed(name.where() + " must be a name"));
}

void ScaleRules::skip(const std::string& place, const Malformed& problem)
{
    if (m_firstProblem.empty())
        m_firstProblem = problem.what();
    noteUnusable(place, validUtf8(fmt::format("The file's entry is malformed: {}", problem.what())));
}

void ScaleRules::requireAnEntry() const
{
    if (m_wellFormed == 0)
        throw Malformed(m_firstProblem.empty() ? "it lists no tensor" : m_firstProblem);
}

void ScaleRules::noteUnusable(const std::string& name, const std::string& reason)
{
    m_unusable.push_back({name, reason});
    if (m_unusable.size() > limits::unusableEntries) {
        throw Malformed(fmt::format("more than {} entries cannot be used, which is the limit. The first is {}. {}",
                                    formatCount(limits::unusableEntries), m_unusable[0].name,
                                    m_unusable[0].reason));
    }
}

} // namespace calibscope
