// What the listing learns about one dataset: enough to read it later without asking again.
#pragma once

#include "core/base/error.h"
#include "core/system/files.h"
#include "core/tensors/axis_role.h"
#include "core/tensors/box.h"
#include "core/tensors/filters.h"
#include "core/tensors/kernel_use.h"
#include "core/tensors/value_type.h"

#include <array>

namespace calibscope {

struct DumpFile {
    Path path;
    FileStamp stamp; ///< As it was when listed.
};

/// What the root attributes of a file say of the capture that wrote it. A file without them has these defaults.
struct CaptureMark {
    std::string file; ///< For messages.
    std::string run;
    uint64_t rank = 0; ///< Less than `worldSize`.
    uint64_t worldSize = 1;
    bool finished = true;

    auto operator<=>(const CaptureMark&) const = default;
};

/// One object, by whichever links it is reached.
struct ObjectId {
    size_t file = 0;
    uint64_t address = 0;

    auto operator<=>(const ObjectId&) const = default;
};

/// What reading an array of a zip archive takes, besides its offset.
struct ZipMember {
    uint64_t packedSize = 0;
    uint32_t headerSize = 0; ///< The bytes before the values, once unpacked.
    uint32_t valuesCrc = 0;
};

struct Dataset {
    enum class Access {
        Direct,   ///< One run of bytes at `offset`, read without the library.
        Chunks,   ///< Raw chunks from the library, decoded by us.
        Library,  ///< H5Dread: compact, external and virtual storage, and filters that are not ours.
        Ragged,   ///< H5Dread of variable-length rows. `shape` counts the rows only.
        Deflated, ///< One stream at `offset`, which can be read only from its start.
    };

    ObjectId id;
    std::string path; ///< Within its own file.

    ValueType type = ValueType::Float32;
    bool byteSwapped = false;
    bool convertedByLibrary = false; ///< An unusual number type, which HDF5 turns into float64 for us.
    std::array<std::byte, 8> fill{}; ///< The fill value, as it is read.

    Shape shape;          ///< The dataspace, then the axes of an array-typed element.
    size_t spaceRank = 0; ///< How many of those belong to the dataspace.
    Access access = Access::Library;
    uint64_t offset = 0;
    Shape tile; ///< What is read at once: a chunk, or a run of our choosing.
    std::vector<Filter> filters;
    std::optional<std::vector<Box>> writtenTiles; ///< Set if some are absent, which would read as `fill`.

    bool columnMajor = false; ///< In the file, where its tiles lie in that order too. Readers give rows.
    std::optional<ZipMember> member;

    std::vector<size_t> sourceFiles;      ///< Of virtual and external storage.
    std::vector<ObjectId> sourceDatasets; ///< Of virtual storage.

    uint64_t tileCount() const { return writtenTiles ? writtenTiles->size() : tiling().count(); }
    /// A chunk overhangs the shape as it does in the file; other tiles do not.
    Box tileAt(uint64_t index) const
    {
        if (writtenTiles)
            return (*writtenTiles)[index];
        if (columnMajor)
            return reversed(Tiling(Box::whole(reversed(shape)), reversed(tile)).trimmedTile(index));
        return access == Access::Chunks ? tiling().tile(index) : tiling().trimmedTile(index);
    }
    Tiling tiling() const { return {Box::whole(shape), tile}; }
};

/// What a dataset that is no layer says about one.
enum class SideKind { Weights, Importance };

/// The attribute that names that layer.
constexpr std::array<std::pair<SideKind, const char*>, 2> sideAttributes{
    {{SideKind::Weights, "weights_of"}, {SideKind::Importance, "importance_of"}}};

struct SideMark {
    SideKind kind;
    std::string layer;
};

/// The optional attributes by which a writer tells us about a dataset.
struct Annotations {
    std::string name;
    std::string opType;
    std::optional<int64_t> order;
    std::string scaleFrom;
    std::string fusedInto;
    ByRole<std::optional<int64_t>> axes;
    std::optional<KernelRole> kernelRole;
    std::optional<int64_t> kernelAxis;
    std::optional<int64_t> macs;
    std::optional<SideMark> side;
    std::optional<int64_t> weightCount;
    std::optional<double> meanImportance;
    std::string producerInput;
    std::optional<int64_t> producerMacs;
    bool hasNoSamples = false; ///< Whatever its shape suggests, as for the rows that an expert gets.
    bool sameTensor = false;
    std::string cachedBy;
};

/// Why an object is no layer. When several fit, the first counts.
enum class SkipReason { DanglingLink, Alias, NotNumeric, Empty, Scalar, SideData, NeverWritten };

/// A dataset or a link, as the walk over a file found it.
struct Entry {
    size_t input = 0;               ///< Which of the opened files it was found under. In a tree, the first.
    std::vector<std::string> path;  ///< Its components from that file's root, as valid UTF-8.
    std::vector<uint32_t> position; ///< Each component's place among its siblings, in display order.
    std::string batch;              ///< The components that tell its batch from others. Assembly sets it.
    Dataset dataset;
    Annotations annotations;
    bool typeAssumed = false;   ///< Two opaque bytes, taken for bfloat16.
    bool mayBeBFloat16 = false; ///< 16-bit integers that nothing explains.
    std::optional<SkipReason> skip;
    std::string skipDetail;
    std::optional<Failure> failure;
};

struct InputTraits {
    size_t file = 0;
    bool notClosed = false;
    bool sentenceIndex = false; ///< ELMo and NeuroX: `sentence_to_index` at the root.
    bool kerasWeights = false;
    std::string graph; ///< The root attribute of that name.
    /// Set for a tree of files with one array each, which together are like one file: the name of its folder.
    std::string tree;
};

/// Everything in the opened files, before any of it is grouped into layers.
struct Listing {
    std::vector<DumpFile> files;    ///< The inputs and all that they refer to.
    std::vector<CaptureMark> marks; ///< Of each of those.
    std::vector<InputTraits> inputs;
    std::vector<Entry> entries;
    bool creationOrderTracked = false;
};

} // namespace calibscope
