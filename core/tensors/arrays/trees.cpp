#include "core/tensors/arrays/trees.h"

#include "core/base/text.h"

#include <algorithm>
#include <map>
#include <set>

namespace calibscope::arrays {
namespace {

using Components = std::vector<std::string>;

Components componentsOf(const Path& path)
{
    std::error_code ignored;
    Components components = split(validUtf8(absolute(path, ignored).lexically_normal().generic_string()), '/');
    std::erase(components, "");
    return components;
}

class Roots {
public:
    Roots(std::span<const Path> inputs, std::span<const Path> requested)
    {
        for (const Path& path : requested) {
            if (std::error_code ignored; is_directory(path, ignored))
                m_folders.insert(componentsOf(path));
        }
        for (const Path& input : inputs) {
            Components file = componentsOf(input);
            if (requestedAbove(file))
                continue;
            file.pop_back();
            if (m_common)
                file.erase(std::ranges::mismatch(file, *m_common).in1, file.end());
            m_common = std::move(file);
        }
    }

    const Components& of(const Components& file) const
    {
        const Components* folder = requestedAbove(file);
        return folder ? *folder : *m_common;
    }

private:
    /// The outermost, which leaves most of the path to tell layers apart.
    const Components* requestedAbove(const Components& file) const
    {
        for (Components folder; folder.size() < file.size(); folder.push_back(file[folder.size()])) {
            if (const auto found = m_folders.find(folder); found != m_folders.end())
                return &*found;
        }
        return nullptr;
    }

    std::set<Components> m_folders;
    std::optional<Components> m_common; ///< Of the files in none of those.
};

Components pathUnder(const Components& root, Components file)
{
    file.erase(file.begin(), file.begin() + std::ssize(root));
    file.back() = Path(file.back()).stem().string();
    return file;
}

} // namespace

void nameByPaths(std::span<const Path> inputs, std::span<const Path> requested, Listing& listing)
{
    const Roots roots(inputs, requested);
    std::map<Components, size_t> firstFiles;
    std::set<Components> listed;
    for (Entry& entry : listing.entries) {
        const Components& file = *listed.insert(componentsOf(listing.files[entry.input].path)).first;
        const Components& root = roots.of(file);
        entry.path = pathUnder(root, file);
        entry.input = firstFiles.try_emplace(root, entry.input).first->second;
        listing.inputs[entry.input].tree = root.empty() ? "/" : root.back();
    }
    if (listed.size() == inputs.size())
        return;
    for (const Path& input : inputs) {
        if (const Components file = componentsOf(input); !listed.contains(file))
            listing.entries.push_back({.path = pathUnder(roots.of(file), file), .skip = SkipReason::Alias});
    }
}

} // namespace calibscope::arrays
