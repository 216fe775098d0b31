#include "core/session/attachments.h"

#include "core/base/text.h"
#include "core/formats/import.h"
#include "core/formats/sensitivity_file.h"
#include "core/formats/trace_file.h"
#include "core/system/text_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

namespace calibscope {

template <typename Content>
struct Attachments::Loaded {
    DumpFile file; ///< As it was just before it was read.
    Content content;
    std::string failure;
    std::vector<Warning> warnings;

    /// `earlier` if that is this file as it is now. Null for no file.
    static Shared<Content> from(const Path& path, const Shared<Content>& earlier, bool mayFail,
                                const std::function<void(Loaded&)>& read)
    {
        if (path.empty())
            return nullptr;
        const FileStamp stamp = stampOf(path).value_or(FileStamp{});
        if (earlier && earlier->file.path == path && earlier->file.stamp == stamp)
            return earlier;
        auto loaded = std::make_shared<Loaded>(Loaded{{path, stamp}});
        try {
            read(*loaded);
        } catch (const Error& error) {
            if (!mayFail)
                throw;
            loaded->failure = error.what();
            loaded->warnings.push_back(
                {"side_file_failed", {}, validUtf8("A file of the project is not used. " + loaded->failure)});
        }
        return loaded;
    }
};

namespace {

template <typename ByName>
void warnOfUnmatched(const ByName& listed, const Path& file, const Dump& dump, const char* code,
                     std::vector<Warning>& warnings)
{
    std::unordered_set<std::string_view> present;
    for (const Layer& layer : dump.layers)
        present.insert(layer.info.name);
    std::vector<std::string> absent;
    for (const auto& [name, value] : listed) {
        if (!present.contains(name))
            absent.push_back(name);
    }
    if (!absent.empty())
        warnings.push_back(unmatchedNames(code, file, std::move(absent), dump));
}

} // namespace

std::vector<Path> AttachedFiles::all() const
{
    std::vector<Path> paths = imports;
    paths.insert(paths.end(), {sensitivity, nameMap, trace});
    std::erase(paths, Path());
    return paths;
}

const NameMap& Attachments::names() const
{
    static const NameMap none;
    return m_names ? m_names->content : none;
}

const Sensitivity& Attachments::sensitivity() const
{
    static const Sensitivity none;
    return m_sensitivity ? m_sensitivity->content : none;
}

const Trace* Attachments::trace() const
{
    return m_trace && m_trace->failure.empty() ? &m_trace->content : nullptr;
}

std::vector<Proposer::ImportPointer> Attachments::imports() const
{
    std::vector<Proposer::ImportPointer> usable;
    for (const auto& loaded : m_imports) {
        if (loaded && loaded->failure.empty())
            usable.emplace_back(loaded, &loaded->content);
    }
    return usable;
}

std::vector<Warning> Attachments::warnings() const
{
    std::vector<Warning> warnings;
    const auto add = [&](const auto& loaded) {
        if (loaded)
            std::ranges::copy(loaded->warnings, std::back_inserter(warnings));
    };
    add(m_names);
    add(m_sensitivity);
    add(m_trace);
    std::ranges::for_each(m_imports, add);
    return warnings;
}

Attachments Attachments::with(const AttachedFiles& files, const Dump& dump, IfUnreadable ifNew) const
{
    const auto mayFail = [&](bool isAttached) { return isAttached || ifNew == IfUnreadable::Warn; };
    Attachments next;
    next.m_files = files;
    next.m_names = Loaded<NameMap>::from(
        files.nameMap, m_names, mayFail(files.nameMap == m_files.nameMap), [&](auto& loaded) {
            try {
                parseTextFile(files.nameMap, "a name map",
                              [&](const std::string& text) { loaded.content = parseNameMap(text); });
            } catch (const Error& error) {
                loaded.content.failure = error.what();
                throw;
            }
            warnOfUnmatched(loaded.content.names, files.nameMap, dump, "name_map_unmatched", loaded.warnings);
        });
    next.m_sensitivity = Loaded<Sensitivity>::from(
        files.sensitivity, m_sensitivity, mayFail(files.sensitivity == m_files.sensitivity), [&](auto& loaded) {
            parseTextFile(files.sensitivity, "sensitivities",
                          [&](const std::string& text) { loaded.content = parseSensitivity(text); });
            warnOfUnmatched(loaded.content, files.sensitivity, dump, "sensitivity_unmatched", loaded.warnings);
        });
    next.m_trace =
        Loaded<Trace>::from(files.trace, m_trace, mayFail(files.trace == m_files.trace), [&](auto& loaded) {
            parseTextFile(files.trace, "a trace", [&](const std::string& text) {
                loaded.content = parseTrace(text);
                matchTrace(loaded.content, dump);
            });
        });
    const std::vector<std::string> ids = importIds(files.imports);
    for (size_t i = 0; i < ids.size(); ++i) {
        // The name map decides which entry is whose.
        const bool mayReuse =
            next.m_names == m_names && i < m_imports.size() && m_imports[i] && m_imports[i]->content.id == ids[i];
        const Path& path = files.imports[i];
        next.m_imports.push_back(Loaded<ImportedScales>::from(
            path, mayReuse ? m_imports[i] : nullptr, mayFail(std::ranges::count(m_files.imports, path) > 0),
            [&](auto& loaded) {
                loaded.content = importScales(path, ids[i], dump, next.names(), loaded.warnings);
            }));
    }
    return next;
}

} // namespace calibscope
