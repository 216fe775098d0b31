#include "core/tensors/passed_over.h"

#include "core/base/text.h"
#include "core/tensors/input_files.h"
#include "core/tensors/limits.h"
#include "core/tensors/naming.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <set>

namespace calibscope {
namespace {

namespace fs = std::filesystem;

class Search {
public:
    Search(std::span<const DumpFile> read, std::stop_token stop) : m_read(read), m_stop(std::move(stop))
    {
        for (const DumpFile& file : read)
            m_seen.emplace(file.stamp.device, file.stamp.inode);
        m_readsHdf5 = !read.empty() && !hasArrayExtension(read[0].path) && !isSummaryFile(read[0].path);
    }

    /// The nearest files first, since a data set of a million images may lie beside the dumps.
    void searchFolder(const Path& top, std::vector<Warning>& warnings)
    {
        std::vector<std::string> dumps;
        std::vector<std::string> summaries;
        for (std::deque<Path> waiting{""}; !waiting.empty(); waiting.pop_front()) {
            std::error_code error;
            for (fs::directory_iterator it(top / waiting.front(), error);
                 !error && it != fs::directory_iterator() && m_entries < limits::entriesSearched;
                 it.increment(error)) {
                const Path name = waiting.front() / it->path().filename();
                std::error_code ignored;
                if (!isNew(it->path()))
                    continue;
                if (it->is_directory(ignored))
                    waiting.push_back(name);
                else if (hasDumpExtension(name) || isArrayDump(name) ||
                         (mayOpen() && storeOf(it->path()) == &defaultStore()))
                    dumps.push_back(validUtf8(name.string()));
                else if (asciiLower(name.extension().string()) == summaryExtension)
                    summaries.push_back(validUtf8(name.string()));
            }
        }
        for (auto [code, names] :
             {std::pair("dumps_passed_over", &dumps), {"summaries_passed_over", &summaries}}) {
            std::ranges::sort(*names, naturalLess);
            if (!names->empty())
                warnings.push_back({code, {}, message(top, *names)});
        }
    }

private:
    bool isNew(const Path& path)
    {
        if (m_stop.stop_requested())
            throw Cancelled{};
        const auto stamp = path.filename().string().starts_with('.') ? std::nullopt : stampOf(path);
        const bool unseen = stamp && m_seen.emplace(stamp->device, stamp->inode).second;
        m_entries += unseen ? 1 : 0;
        return unseen;
    }

    /// Arrays beside an HDF5 dump are mostly the model's inputs or weights, unless they are named as batches are.
    bool isArrayDump(const Path& name) const
    {
        if (!hasArrayExtension(name))
            return false;
        const std::vector<std::string> path = split(Path(name).replace_extension().generic_string(), '/');
        return !m_readsHdf5 || !readPath(path, std::nullopt, false).batch.empty();
    }

    bool mayOpen() const { return m_entries <= limits::entriesOpened; }

    std::string message(const Path& top, std::span<const std::string> names) const
    {
        const auto isInside = [&](const DumpFile& file) { return file.path.native().starts_with(top.native()); };
        const auto winner = std::ranges::find_if(m_read, isInside);
        const std::string cause =
            winner != m_read.end() ? winner->path.lexically_relative(top).string() : "other dumps";
        return validUtf8(
            fmt::format("Ignoring {}: the folder {} also contains {}. Open {} by name if you meant to.",
                        listOfNames(names), top.string(), cause, names.size() == 1 ? "it" : "them"));
    }

    std::span<const DumpFile> m_read;
    std::stop_token m_stop;
    std::set<std::pair<uint64_t, uint64_t>> m_seen; ///< Links may lead to a file that is read, or in a circle.
    size_t m_entries = 0;
    bool m_readsHdf5 = false;
};

} // namespace

std::vector<Warning> filesPassedOver(std::span<const Path> inputs, std::span<const DumpFile> read,
                                     const std::stop_token& stop)
{
    std::vector<Warning> warnings;
    Search search(read, stop);
    for (const Path& input : inputs)
        search.searchFolder(input, warnings);
    return warnings;
}

} // namespace calibscope
