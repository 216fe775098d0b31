// How the model's integer kernels use a layer, as a capture from an ONNX model records it.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace calibscope {

enum class KernelRole {
    None,
    Input,  ///< A product or convolution with a constant weight reads it.
    Output, ///< Only a CPU's integer kernels need it quantized.
    Table,  ///< Rows of an embedding table.
};

constexpr std::array<std::string_view, 4> kernelRoleNames{"none", "input", "output", "table"};

inline std::string_view nameOf(KernelRole role)
{
    return kernelRoleNames[static_cast<size_t>(role)];
}

inline std::optional<KernelRole> kernelRoleNamed(std::string_view name)
{
    for (size_t i = 0; i < kernelRoleNames.size(); ++i) {
        if (kernelRoleNames[i] == name)
            return static_cast<KernelRole>(i);
    }
    return std::nullopt;
}

struct KernelUse {
    static constexpr uint64_t mostMacs = uint64_t{1} << 56;

    std::optional<KernelRole> role;
    std::optional<size_t> axis; ///< The one that those products sum over.
    uint64_t macs = 0;          ///< Their multiply-adds, over all batches.
    uint64_t weightCount = 0;   ///< Their weights that are not zero.
    bool hasWeights = false;    ///< The dump describes those in a side tensor that fits `axis`.
    /// The convolution that writes the layer, and runs on integers only if it is quantized: its input and its
    /// work.
    std::string producerInput;
    uint64_t producerMacs = 0;

    /// For a further batch.
    void addWork(uint64_t read, uint64_t written)
    {
        macs = std::min(macs + std::min(read, mostMacs), mostMacs);
        producerMacs = std::min(producerMacs + std::min(written, mostMacs), mostMacs);
    }
};

} // namespace calibscope
