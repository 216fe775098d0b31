#include "core/tensors/hdf5/store.h"

#include "core/tensors/hdf5/file.h"
#include "core/tensors/hdf5/tile_reader.h"
#include "core/tensors/hdf5/walk.h"

namespace calibscope::hdf5 {
namespace {

class Store : public TensorStore {
public:
    std::string_view description() const override { return "an HDF5 file"; }
    bool recognises(const Path&, const InputFile& file) const override { return hasHdf5Signature(file); }

    Listing list(std::span<const Path> inputs, std::span<const Path>, std::optional<ValueType> readAs,
                 const std::stop_token& stop) const override
    {
        return listFiles(inputs, readAs, stop);
    }

    std::unique_ptr<OpenStore> open(std::span<const DumpFile> files) const override
    {
        return std::make_unique<OpenFiles>(files);
    }
};

} // namespace

const TensorStore& store()
{
    static const Store instance;
    return instance;
}

} // namespace calibscope::hdf5
