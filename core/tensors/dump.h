// One or more files of activations, seen as a list of layers.
#pragma once

#include "core/tensors/layer_values.h"
#include "core/tensors/tensor_store.h"

#include <map>

namespace calibscope {

/// The user's word on what the files leave open.
struct ReadOptions {
    std::optional<size_t> batchLevel; ///< The path component at this depth, from 0, is a batch.
    std::optional<int> layerAxis;     ///< Each index of this axis is a layer.
    std::optional<int> channelAxis;
    std::optional<ValueType> readAs; ///< What integers and opaque bytes of its size really hold.
    bool dropTrailingFill = false;
    std::optional<int> tokenAxis;

    bool operator==(const ReadOptions&) const = default;
};

/// A dataset, or a slice of one, and its place in a layer.
struct Part {
    std::shared_ptr<const Dataset> dataset;
    Box region;                                ///< What is read, in the dataset's coordinates.
    std::optional<size_t> slicedAxis;          ///< A dataset axis that the layer lacks.
    bool addsSampleAxis = false;               ///< The dataset is one sample, stored without an axis for it.
    uint64_t offset = 0;                       ///< Where it begins along the layer's `joinAxis`.
    uint64_t length = 0;                       ///< Along that axis.
    size_t input = 0;                          ///< Which of the dump's `inputs` it was found under.
    std::shared_ptr<const Dataset> importance; ///< In the shape of `dataset`, or null.

    /// A box of the dataset with the layer's axes, before `offset` is added.
    Box reshape(Box box) const;
};

struct Layer {
    LayerInfo info;
    std::vector<Part> parts;
    size_t joinAxis = 0;
    bool flattened = false;         ///< The parts differ in rank, so positions mean nothing.
    std::optional<Failure> failure; ///< Known before any value is read.
};

struct Skipped {
    std::string path;
    SkipReason reason;
    std::string detail;
};

std::string_view skipCode(SkipReason reason);
std::string explain(const Skipped& skipped);

/// Something about the data that may skew a scale.
struct Warning {
    std::string code;
    std::vector<std::string> layers; ///< Empty for the whole dump.
    std::string message;
    std::optional<ReadOptions> otherReading;
};

/// What at least one layer records of the model's kernels.
struct KernelRecords {
    bool roles = false;
    bool axes = false;
    bool weights = false;
    double macs = 0; ///< Of all layers.
};

/// Immutable. It holds no file open.
struct Dump {
    std::vector<Path> requested; ///< Files and folders, as they were given.
    size_t filesFound = 0;       ///< What those stood for, repeats included.
    std::vector<DumpFile> inputs;
    std::vector<DumpFile> files;        ///< The inputs and all that they refer to. Datasets point into this list.
    std::vector<CaptureMark> captures;  ///< Of the files that hold its values.
    const TensorStore* store = nullptr; ///< Null for summary files, whose layers have no parts.
    ReadOptions options;
    Indexed<LayerId, Layer> layers; ///< In display order.
    uint64_t sampleCount = 0;       ///< The most that any layer has.
    bool hasTokens = false;         ///< Some layer has a token axis.
    KernelRecords kernelRecords;
    std::string operators;          ///< JSON for an `OperatorGraph`, if the dump has it.
    bool hasImportance = false;     ///< Some layer has, for each value.
    bool hasMeanImportance = false; ///< Some layer has.
    std::map<std::pair<LayerId, SideKind>, Layer> sideTensors; ///< Read as a layer is.
    std::vector<Skipped> skipped;
    std::vector<Warning> warnings;

    const LayerInfo& infoOf(LayerId layer) const { return layers[layer].info; }
    /// The fraction of all multiply-adds that read the layer. Empty if none does.
    std::optional<double> workShareOf(LayerId layer) const;
    void setLayers(std::vector<Layer> inDisplayOrder);
    /// The files that were reached through links, or hold virtual or external data.
    std::vector<Path> otherFiles() const;
    /// Also when a folder has gained a file.
    bool changedOnDisk() const;
    /// "acts.h5", or "rank0.h5 and 3 more".
    std::string title() const;
};

/// Lists the layers of the files. Throws Error if an input is unusable or there is no layer.
/// `requested` are the files and folders that gave them.
Dump openDump(const TensorStore& store, std::span<const Path> files, const ReadOptions& options = {},
              const std::stop_token& stop = {}, std::span<const Path> requested = {});

/// Puts the file and the layer before a reader's message, which starts in lower case.
Failure layerFailure(const Failure& failure, const Path& file, std::string_view layer);

} // namespace calibscope
