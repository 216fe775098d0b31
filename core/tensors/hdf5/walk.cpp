#include "core/tensors/hdf5/walk.h"

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/tensors/hdf5/attributes.h"
#include "core/tensors/hdf5/describe.h"
#include "core/tensors/limits.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <set>

namespace calibscope::hdf5 {
namespace {

struct Link {
    std::string name;
    H5L_type_t type;
    std::optional<int64_t> creationOrder;
    size_t valueSize;
    uint32_t position = 0;
};

/// In byte order of their names, each with its position in display order.
std::vector<Link> linksOf(hid_t group)
{
    const auto collect = [](hid_t, const char* name, const H5L_info_t* info, void* context) -> herr_t {
        auto& found = *static_cast<std::vector<Link>*>(context);
        found.push_back({name, info->type, info->corder_valid ? std::optional(info->corder) : std::nullopt,
                         info->type == H5L_TYPE_HARD ? 0 : info->u.val_size});
        return found.size() > limits::objects ? 1 : 0;
    };
    std::vector<Link> links;
    check(H5Literate(group, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, collect, &links));
    std::ranges::sort(links, [](const Link& a, const Link& b) {
        return a.creationOrder != b.creationOrder ? a.creationOrder < b.creationOrder
                                                  : naturalLess(a.name, b.name);
    });
    for (uint32_t i = 0; i < links.size(); ++i)
        links[i].position = i;
    std::ranges::sort(links, {}, &Link::name);
    return links;
}

CaptureMark markOf(hid_t file)
{
    const Lock lock;
    if (H5Aexists(file, "capture_finished") <= 0 && H5Aexists(file, "capture_world_size") <= 0)
        return {};
    const Handle root = own(H5Gopen2(file, "/", H5P_DEFAULT));
    const Attributes attributes(root);
    const int64_t worldSize = attributes.integer("capture_world_size").value_or(1);
    const int64_t rank = attributes.integer("capture_rank").value_or(0);
    CaptureMark mark{.run = attributes.text("capture_run").value_or(""),
                     .finished = attributes.integer("capture_finished") != 0};
    if (rank >= 0 && rank < worldSize && worldSize <= UINT32_MAX) {
        mark.rank = static_cast<uint64_t>(rank);
        mark.worldSize = static_cast<uint64_t>(worldSize);
    }
    return mark;
}

std::string graphOf(hid_t file)
{
    const Lock lock;
    if (H5Aexists(file, "graph") <= 0)
        return {};
    const Handle root = own(H5Gopen2(file, "/", H5P_DEFAULT));
    return Attributes(root).text("graph").value_or("");
}

/// Ends the whole walk, past the handlers that make a failure one entry's own.
struct Refusal {
    std::string message;
};

class Walker {
public:
    Walker(std::optional<ValueType> readAs, std::stop_token stop) : m_readAs(readAs), m_stop(std::move(stop)) {}

    void walkInput(const Path& path)
    {
        const size_t file = m_files.add(path);
        if (!m_marks.try_emplace(file).second)
            return;
        const OpenFile opened = openFile(path);
        Entry root;
        root.input = m_listing.inputs.size();
        root.dataset.id.file = file;
        {
            const Lock lock;
            const auto object = objectInfo(opened.handle, "/");
            if (!object)
                throw damagedFileError(path);
            m_listing.inputs.push_back({file, opened.notClosed,
                                        H5Lexists(opened.handle, "sentence_to_index", H5P_DEFAULT) > 0,
                                        H5Aexists(opened.handle, "keras_version") > 0});
            m_seen.insert({file, object->address});
        }
        walkGroup(opened.handle, "/", root);
        try {
            m_marks[file] = markOf(opened.handle);
            // Every shard has the same.
            if (root.input == 0)
                m_listing.inputs[0].graph = graphOf(opened.handle);
        } catch (const Error&) {
            throw damagedFileError(path);
        }
    }

    /// Links come last, so that an object is known by its own name and the link is the alias.
    Listing finish()
    {
        while (!m_externalLinks.empty() || !m_softLinks.empty()) {
            auto& queue = m_externalLinks.empty() ? m_softLinks : m_externalLinks;
            Postponed link = std::move(queue.front());
            queue.pop_front();
            follow(link);
        }
        m_listing.files = m_files.files();
        for (size_t file = 0; file < m_listing.files.size(); ++file)
            m_listing.marks.push_back(m_marks.contains(file) ? m_marks[file] : markOfReferenced(file));
        return std::move(m_listing);
    }

private:
    struct Postponed {
        Entry entry;
        std::string targetFile; ///< Empty for a soft link.
    };

    CaptureMark markOfReferenced(size_t file) const
    {
        try {
            return markOf(openFile(m_files.files()[file].path).handle);
        } catch (const Error&) {
            // It holds raw external data, or its layers have failed already.
            return {};
        }
    }

    [[noreturn]] void refuse(const Entry& entry, const std::string& excess) const
    {
        const Path& file = m_files.files()[entry.dataset.id.file].path;
        throw Refusal{fmt::format("{} has {}, which is the limit.", file.string(), excess)};
    }

    void walkGroup(hid_t location, const std::string& name, const Entry& parent)
    {
        if (parent.path.size() >= limits::nesting)
            refuse(parent, fmt::format("groups nested more than {} deep", limits::nesting));
        Handle group;
        std::vector<Link> links;
        try {
            const Lock lock;
            group = own(H5Gopen2(location, name.c_str(), localAccess()));
            links = linksOf(group);
        } catch (const Error&) {
            if (parent.path.empty())
                throw damagedFileError(m_files.files()[parent.dataset.id.file].path);
            throw;
        }
        m_objects += links.size();
        if (m_objects > limits::objects)
            refuse(parent, fmt::format("more than {} datasets, groups and links", formatCount(limits::objects)));

        for (const Link& link : links) {
            m_listing.creationOrderTracked |= link.creationOrder.has_value();
            Entry entry = parent;
            entry.path.push_back(validUtf8(link.name));
            entry.position.push_back(link.position);
            entry.dataset.path += "/" + link.name;
            attempt(entry, [&] {
                if (link.type == H5L_TYPE_HARD)
                    visit(group, link.name, entry, Failure{Cause::Unreadable, "it is damaged."});
                else
                    postpone(group, link, entry);
            });
        }
    }

    void postpone(hid_t group, const Link& link, Entry entry)
    {
        if (link.type != H5L_TYPE_EXTERNAL) {
            m_softLinks.push_back({std::move(entry)});
            return;
        }
        const Lock lock;
        std::vector<char> value(link.valueSize + 1);
        const char* file = nullptr;
        const char* object = nullptr;
        check(H5Lget_val(group, link.name.c_str(), value.data(), link.valueSize, H5P_DEFAULT));
        check(H5Lunpack_elink_val(value.data(), link.valueSize, nullptr, &file, &object));
        entry.dataset.path = object;
        m_externalLinks.push_back({std::move(entry), file});
    }

    void follow(Postponed& link)
    {
        Entry& entry = link.entry;
        attempt(entry, [&] {
            size_t& file = entry.dataset.id.file;
            if (!link.targetFile.empty())
                file = m_files.addReferenced(file, link.targetFile);
            const Path path = m_files.files()[file].path;
            if (m_followedPath != path) {
                m_followed = openFile(path);
                m_followedPath = path;
            }
            std::optional<Failure> ifAbsent;
            if (!link.targetFile.empty()) {
                ifAbsent = {Cause::MissingFile, fmt::format("it links to {} in {}, which is not there.",
                                                            entry.dataset.path, path.string())};
            }
            visit(m_followed.handle, std::string(entry.dataset.path), entry, ifAbsent);
        });
    }

    void visit(hid_t location, const std::string& name, Entry& entry, const std::optional<Failure>& ifAbsent)
    {
        if (m_stop.stop_requested())
            throw Cancelled{};
        const auto object = objectInfo(location, name);
        if (!object) {
            entry.failure = ifAbsent;
            entry.skip = ifAbsent ? std::nullopt : std::optional(SkipReason::DanglingLink);
        } else if (entry.dataset.id.address = object->address; !m_seen.insert(entry.dataset.id).second) {
            entry.skip = SkipReason::Alias;
        } else if (object->type == H5O_TYPE_DATASET) {
            const Lock lock;
            describeDataset(location, name, m_readAs, m_files, entry);
        } else {
            if (object->type == H5O_TYPE_GROUP)
                walkGroup(location, name, entry);
            return;
        }
        m_listing.entries.push_back(std::move(entry));
    }

    template <typename Step>
    void attempt(Entry& entry, Step step)
    {
        try {
            step();
        } catch (const Error& error) {
            entry.failure = error.failure();
            m_listing.entries.push_back(std::move(entry));
        }
    }

    std::optional<ValueType> m_readAs;
    std::stop_token m_stop;
    FileTable m_files;
    Listing m_listing;
    std::map<size_t, CaptureMark> m_marks; ///< Of the files that were walked as inputs.
    std::set<ObjectId> m_seen;
    size_t m_objects = 0;
    std::deque<Postponed> m_externalLinks;
    std::deque<Postponed> m_softLinks;
    OpenFile m_followed; ///< Neighbouring links tend to lead into the same file.
    Path m_followedPath;
};

} // namespace

Listing listFiles(std::span<const Path> inputs, std::optional<ValueType> readAs, const std::stop_token& stop)
{
    try {
        Walker walker(readAs, stop);
        for (const Path& input : inputs)
            walker.walkInput(input);
        return walker.finish();
    } catch (const Refusal& refusal) {
        throw Error(Cause::OverLimit, refusal.message);
    }
}

} // namespace calibscope::hdf5
