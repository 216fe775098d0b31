// What `python -m calibscope trace` measured on a quantized model, and what follows from it.
#pragma once

#include "core/findings/findings.h"

namespace calibscope {

/// Each SQNR is in dB, and is empty where there is no error or no signal.
struct TracedWeight {
    std::string name;
    std::optional<double> sqnr;
    std::optional<double> worstChannel;
    std::optional<double> inLayer;    ///< Of the tensor that its node makes, if only this weight is rounded.
    std::optional<double> perChannel; ///< What int8 with a scale for each channel would give.
    uint64_t channels = 0;
    uint64_t scales = 0;

    /// Whether one scale for all its channels costs at least a bit.
    bool needsChannelScales() const { return scales == 1 && sqnr && perChannel && *perChannel >= *sqnr + 6; }
};

struct TracedTensor {
    std::string name;
    std::optional<double> accumulated;
    std::optional<double> local;
    std::optional<double> before; ///< The worst accumulated one among its node's inputs.
    std::string type;             ///< Empty if it is not quantized.
    std::string fault;            ///< What is wrong with its quantizer.
    bool masked = false;
    bool isOutput = false;
    std::optional<TracedWeight> weight; ///< Of the node that makes it.
    LayerId layer{};                    ///< The dump's layer of that name, or else the nearest after it.

    /// It has NaN or infinity, or values that dwarf the signal, and its inputs do not.
    bool isLost() const { return accumulated.value_or(0) < -50 && before.value_or(0) >= -50; }
    /// How far the accumulated SQNR falls here, counted from where error begins to matter.
    double drop() const;
};

struct Trace {
    std::string model;
    std::vector<TracedTensor> tensors; ///< In execution order.

    /// Of the worst output, or else of the last tensor.
    std::optional<double> outputSqnr() const;
    /// The tensors at which the error jumps, the steepest first.
    std::vector<const TracedTensor*> jumps() const;
    /// Those with a rounded weight, the most harmful first.
    std::vector<const TracedTensor*> byWeightError() const;
};

constexpr std::string_view weightErrorCode = "weight_error";
constexpr std::string_view errorJumpCode = "error_jump";

inline bool isFromTrace(const Observation& observation)
{
    return observation.code == weightErrorCode || observation.code == errorJumpCode;
}

void findInTrace(const Trace& trace, std::vector<Sighting>& found);

} // namespace calibscope
