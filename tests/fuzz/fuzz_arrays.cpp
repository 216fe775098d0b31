// A .npy, .npz or safetensors file: whatever opens must give as many values as its shape has.
#include "core/tensors/foreign_file.h"
#include "core/tensors/layer_reader.h"
#include "tests/fuzz/fuzz.h"

#include <fstream>
#include <random>

using namespace calibscope;

namespace {

struct Folder {
    Path path = std::filesystem::temp_directory_path() / ("fuzz-arrays-" + std::to_string(std::random_device()()));

    Folder() { std::filesystem::create_directory(path); }
    ~Folder() { std::filesystem::remove_all(path); }
};

void readLayer(const Dump& dump, const Layer& layer, OpenStore& files)
{
    const LayerReader reader(dump, layer, files);
    uint64_t count = 0;
    for (uint64_t piece = 0; piece < reader.pieceCount(); ++piece) {
        reader.read(piece, [&](const Slab& slab) {
            require(slab.values.size() == volume(slab.box.extent));
            count += slab.values.size();
        });
    }
    require(count == layer.info.storedValues);
}

void readAll(const Path& file, const ReadOptions& options)
{
    const std::vector inputs{file};
    const Dump dump = openDump(commonStoreOf(inputs), inputs, options);
    const auto files = dump.store->open(dump.files);
    for (const Layer& layer : dump.layers) {
        if (!layer.failure)
            mayRefuse([&] { readLayer(dump, layer, *files); });
    }
}

} // namespace

void fuzz(std::string_view input)
{
    static const Folder folder;
    const Path file = folder.path / (input.starts_with(npySignature) ? "x.npy"
                                     : input.starts_with("PK")       ? "x.npz"
                                                                     : "x.safetensors");
    std::ofstream(file, std::ios::binary) << input;
    mayRefuse([&] { readAll(file, {}); });
    mayRefuse([&] { readAll(file, {.layerAxis = 0, .readAs = ValueType::Float8E4M3, .dropTrailingFill = true}); });
}
