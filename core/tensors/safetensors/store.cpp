// The length of a header in eight bytes, the header as JSON, and then the tensors without gaps.
#include "core/tensors/safetensors/store.h"

#include "core/base/json_reader.h"
#include "core/base/text.h"
#include "core/tensors/arrays/array_store.h"
#include "core/tensors/foreign_file.h"
#include "core/tensors/limits.h"

#include <fmt/core.h>

#include <algorithm>

namespace calibscope::safetensors {
namespace {

constexpr ExpectedFormat expected{"a safetensors file", "", Cause::BadFile};
constexpr size_t lengthSize = 8;

constexpr std::array<std::pair<std::string_view, ValueType>, 14> types{{
    {"F8_E4M3", ValueType::Float8E4M3},
    {"F8_E5M2", ValueType::Float8E5M2},
    {"F16", ValueType::Float16},
    {"BF16", ValueType::BFloat16},
    {"F32", ValueType::Float32},
    {"F64", ValueType::Float64},
    {"I8", ValueType::Int8},
    {"U8", ValueType::UInt8},
    {"I16", ValueType::Int16},
    {"U16", ValueType::UInt16},
    {"I32", ValueType::Int32},
    {"U32", ValueType::UInt32},
    {"I64", ValueType::Int64},
    {"U64", ValueType::UInt64},
}};

struct Tensor {
    arrays::StoredArray array; ///< Its offset counts from the end of the header.
    uint64_t end = 0;
};

std::vector<uint64_t> countsIn(const JsonNode& list, size_t most)
{
    constexpr double exactInDouble = 0x1p53;
    list.require(list.isList(), "a list");
    std::vector<uint64_t> counts;
    for (const JsonNode& item : list.items()) {
        item.require(item.isNumber(), "a number");
        if (counts.size() == most)
            list.reject(fmt::format("has more than {} numbers", most));
        counts.push_back(*item.integer<uint64_t>(0, exactInDouble));
    }
    return counts;
}

Tensor tensorFrom(const std::string& key, const JsonNode& node)
{
    node.require(node.isObject(), "an object");
    node["dtype"].require(node["dtype"].isText(), "text");
    const std::vector<uint64_t> ends = countsIn(node["data_offsets"], 2);
    node["data_offsets"].require(ends.size() == 2 && ends[0] <= ends[1], "a start and an end");
    arrays::StoredArray array{.key = key, .shape = countsIn(node["shape"], arrays::mostAxes), .offset = ends[0]};

    const std::string dtype = node["dtype"].text();
    if (const auto known = std::ranges::find(types, dtype, [](const auto& type) { return type.first; });
        known != types.end()) {
        array.type = known->second;
        if (arrays::byteCount(array.shape, sizeOf(*array.type)) != ends[1] - ends[0])
            node.reject(fmt::format("has {} bytes, which do not fit its shape and type", ends[1] - ends[0]));
    } else if (dtype != "BOOL" && dtype != "C64") {
        array.failure = {Cause::BadFile, fmt::format("has the type {}, which cannot be read", inQuotes(dtype))};
    }
    return {std::move(array), ends[1]};
}

/// Only if the tensors fill the file exactly can the header's length and offsets be trusted.
void requireExactFit(const Path& path, std::vector<Tensor>& tensors, uint64_t dataSize)
{
    std::ranges::stable_sort(tensors, {},
                             [](const Tensor& tensor) { return std::pair(tensor.array.offset, tensor.end); });
    const Tensor* previous = nullptr;
    uint64_t end = 0;
    for (const Tensor& tensor : tensors) {
        const std::string& key = tensor.array.key;
        if (tensor.array.offset < end)
            throw Malformed(fmt::format("{} and {} overlap", inQuotes(previous->array.key), inQuotes(key)));
        if (tensor.end > dataSize) {
            throw fileError(path,
                            {Cause::Truncated, fmt::format("is truncated: {} ends {} bytes after the file does",
                                                           inQuotes(key), tensor.end - dataSize)});
        }
        if (tensor.array.offset > end)
            throw Malformed(fmt::format("there is a gap before {}", inQuotes(key)));
        previous = &tensor;
        end = tensor.end;
    }
    if (end < dataSize)
        throw Malformed(fmt::format("{} bytes follow the last tensor", dataSize - end));
}

uint64_t headerLength(const Path& path, const InputFile& file)
{
    const std::string start = file.bytesAt(0, lengthSize + 1);
    if (!start.empty() && start.size() <= lengthSize)
        throw fileError(path, truncationFailure());
    if (start.empty() || start.back() != '{' || start.starts_with(npySignature) || start.starts_with(zipSignature))
        throw fileError(path, foreignFileFailure(path, file, expected));
    const uint64_t length = arrays::littleEndian(std::string_view(start).substr(0, lengthSize));
    if (length > limits::safetensorsHeaderBytes) {
        throw fileError(path, {Cause::OverLimit, fmt::format("claims a header of {} bytes, and the limit is {}",
                                                             length, limits::safetensorsHeaderBytes)});
    }
    if (lengthSize + length > file.stamp().size)
        throw fileError(path, {Cause::Truncated, "is truncated: it ends within its header"});
    return length;
}

std::vector<arrays::StoredArray> arraysOf(const Path& path, const InputFile& file, const std::stop_token& stop)
{
    const uint64_t length = headerLength(path, file);
    std::vector<Tensor> tensors;
    try {
        JsonNode::parse(file.bytesAt(lengthSize, length))
            .forEachMember([&](const std::string& key, const JsonNode& node) {
                if (stop.stop_requested())
                    throw Cancelled{};
                if (key != "__metadata__")
                    tensors.push_back(tensorFrom(key, node));
            });
        requireExactFit(path, tensors, file.stamp().size - lengthSize - length);
    } catch (const Malformed& problem) {
        throw fileError(path, {Cause::BadFile, fmt::format("has a damaged header: {}", problem.what())});
    }
    std::vector<arrays::StoredArray> found;
    found.reserve(tensors.size());
    for (Tensor& tensor : tensors)
        found.emplace_back(std::move(tensor.array)).offset += lengthSize + length;
    std::ranges::sort(found, naturalLess, &arrays::StoredArray::key);
    return found;
}

} // namespace

const TensorStore& store()
{
    static const arrays::ArrayStore instance({expected.description, ".safetensors", arraysOf});
    return instance;
}

} // namespace calibscope::safetensors
