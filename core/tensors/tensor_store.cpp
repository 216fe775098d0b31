#include "core/tensors/tensor_store.h"

#include "core/tensors/hdf5/store.h"

#include <fmt/core.h>

#include <algorithm>

namespace calibscope {

const TensorStore* storeOf(const Path& path)
{
    const std::array stores{&hdf5::store()};
    try {
        const InputFile file(path);
        const auto found =
            std::ranges::find_if(stores, [&](const TensorStore* store) { return store->recognises(file); });
        return found != stores.end() ? *found : nullptr;
    } catch (const Error&) {
        return nullptr;
    }
}

const TensorStore& defaultStore()
{
    return hdf5::store();
}

void requireUnchanged(std::span<const DumpFile> files, const Dataset& dataset)
{
    const auto require = [&](size_t index) {
        const DumpFile& file = files[index];
        if (stampOf(file.path) != file.stamp) {
            throw Error(Cause::FileChanged, fmt::format("{} changed after it was opened. Open it again once its "
                                                        "writer has finished.",
                                                        file.path.filename().string()));
        }
    };
    require(dataset.id.file);
    std::ranges::for_each(dataset.sourceFiles, require);
}

} // namespace calibscope
