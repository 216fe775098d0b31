// What .npy, .npz and safetensors files have in common: a header, and then plain arrays.
#pragma once

#include "core/tensors/arrays/stored_array.h"
#include "core/tensors/tensor_store.h"

namespace calibscope::arrays {

struct Format {
    std::string_view description;
    std::string_view extension;
    /// Throws Error if the whole file is unusable.
    std::vector<StoredArray> (*arraysOf)(const Path& path, const InputFile& file, const std::stop_token& stop);
    /// If all arrays have this key, the files' paths name them.
    std::optional<std::string_view> anonymousKey;
    bool keepsOrder = false; ///< The arrays come as they were written.
};

class ArrayStore : public TensorStore {
public:
    explicit ArrayStore(const Format& format) : m_format(format) {}

    std::string_view description() const override { return m_format.description; }
    bool recognises(const Path& path, const InputFile& file) const override;
    Listing list(std::span<const Path> inputs, std::span<const Path> requested, std::optional<ValueType> readAs,
                 const std::stop_token& stop) const override;
    std::unique_ptr<OpenStore> open(std::span<const DumpFile> files) const override;

private:
    Format m_format;
};

} // namespace calibscope::arrays
