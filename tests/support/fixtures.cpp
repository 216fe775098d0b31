#include "tests/support/fixtures.h"

#include "core/system/environment.h"
#include "core/tensors/hdf5/library.h"

namespace calibscope::test {

using hdf5::check;
using hdf5::own;

void writeDump(const Path& path, const std::vector<NamedTensor>& layers, const Shape& chunk)
{
    const hdf5::Lock lock;
    const auto file = own(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    const auto links = own(H5Pcreate(H5P_LINK_CREATE));
    check(H5Pset_create_intermediate_group(links, 1));
    const auto storage = own(H5Pcreate(H5P_DATASET_CREATE));
    if (!chunk.empty()) {
        check(H5Pset_chunk(storage, static_cast<int>(chunk.size()),
                           std::vector<hsize_t>(chunk.begin(), chunk.end()).data()));
        check(H5Pset_shuffle(storage));
        check(H5Pset_deflate(storage, 1));
    }
    for (const NamedTensor& layer : layers) {
        const std::vector<hsize_t> shape(layer.shape.begin(), layer.shape.end());
        const auto space = own(H5Screate_simple(static_cast<int>(shape.size()), shape.data(), nullptr));
        const auto dataset =
            own(H5Dcreate2(file, layer.name.c_str(), H5T_IEEE_F32LE, space, links, storage, H5P_DEFAULT));
        check(H5Dwrite(dataset, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, layer.values.data()));
    }
}

void writeAttribute(const Path& path, const std::string& dataset, const std::string& name, const std::string& text)
{
    const hdf5::Lock lock;
    const auto file = own(H5Fopen(path.c_str(), H5F_ACC_RDWR, H5P_DEFAULT));
    const auto type = own(H5Tcopy(H5T_C_S1));
    // A string of fixed length must fit in 64 KB.
    check(H5Tset_size(type, H5T_VARIABLE));
    const auto attribute =
        own(H5Acreate_by_name(file, dataset.c_str(), name.c_str(), type, own(H5Screate(H5S_SCALAR)), H5P_DEFAULT,
                              H5P_DEFAULT, H5P_DEFAULT));
    const char* characters = text.c_str();
    check(H5Awrite(attribute, type, static_cast<const void*>(&characters)));
}

void writeAttribute(const Path& path, const std::string& dataset, const std::string& name, int64_t number)
{
    const hdf5::Lock lock;
    const auto file = own(H5Fopen(path.c_str(), H5F_ACC_RDWR, H5P_DEFAULT));
    const auto attribute =
        own(H5Acreate_by_name(file, dataset.c_str(), name.c_str(), H5T_STD_I64LE, own(H5Screate(H5S_SCALAR)),
                              H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    check(H5Awrite(attribute, H5T_NATIVE_INT64, &number));
}

Values readDataset(const Path& path, const std::string& name)
{
    const hdf5::Lock lock;
    const auto file = own(H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT));
    const auto dataset = own(H5Dopen2(file, name.c_str(), H5P_DEFAULT));
    Values values(static_cast<size_t>(H5Sget_simple_extent_npoints(own(H5Dget_space(dataset)))));
    check(H5Dread(dataset, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()));
    return values;
}

std::string readFile(const Path& path)
{
    const InputFile file(path);
    return file.bytesAt(0, file.stamp().size);
}

Path sourceFolder()
{
    return std::filesystem::canonical(resourceFolder() / "python").parent_path();
}

Path sharedFolder()
{
    return sourceFolder().parent_path() / "shared";
}

} // namespace calibscope::test
