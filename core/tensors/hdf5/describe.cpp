#include "core/tensors/hdf5/describe.h"

#include "core/base/text.h"
#include "core/tensors/hdf5/attributes.h"
#include "core/tensors/hdf5/storage.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

namespace calibscope::hdf5 {
namespace {

std::optional<ValueType> standardFloat(hid_t type)
{
    struct Layout {
        ValueType type;
        size_t exponentBits;
        size_t mantissaBits;
    };
    constexpr std::array<Layout, 6> layouts{{{ValueType::Float8E4M3, 4, 3},
                                             {ValueType::Float8E5M2, 5, 2},
                                             {ValueType::Float16, 5, 10},
                                             {ValueType::BFloat16, 8, 7},
                                             {ValueType::Float32, 8, 23},
                                             {ValueType::Float64, 11, 52}}};
    size_t signAt = 0;
    size_t exponentAt = 0;
    size_t exponentBits = 0;
    size_t mantissaAt = 0;
    size_t mantissaBits = 0;
    check(H5Tget_fields(type, &signAt, &exponentAt, &exponentBits, &mantissaAt, &mantissaBits));
    for (const Layout& layout : layouts) {
        if (layout.exponentBits == exponentBits && layout.mantissaBits == mantissaBits && mantissaAt == 0 &&
            exponentAt == mantissaBits && sizeOf(layout.type) == H5Tget_size(type) &&
            H5Tget_ebias(type) == (size_t{1} << (exponentBits - 1)) - 1 && H5Tget_order(type) != H5T_ORDER_VAX)
            return layout.type;
    }
    return std::nullopt;
}

std::optional<ValueType> standardInteger(hid_t type)
{
    const size_t size = H5Tget_size(type);
    if (H5Tget_precision(type) != 8 * size)
        return std::nullopt;
    return valueTypeNamed(fmt::format("{}int{}", H5Tget_sign(type) == H5T_SGN_NONE ? "u" : "", 8 * size));
}

/// The float type whose bit patterns these are, by an attribute such as `dtype` or `torch_dtype`.
std::optional<ValueType> labelledType(const Attributes& attributes, size_t size)
{
    for (const std::string& name : attributes.names()) {
        if (asciiLower(name).find("dtype") == std::string::npos)
            continue;
        const auto type = valueTypeNamed(attributes.text(name).value_or(""));
        if (type && !isInteger(*type) && size <= 2 && sizeOf(*type) == size)
            return type;
    }
    return std::nullopt;
}

/// Returns false unless `type` is a real number.
bool describeNumber(hid_t type, const Attributes& attributes, std::optional<ValueType> readAs, Entry& entry)
{
    const H5T_class_t kind = H5Tget_class(type);
    const size_t size = H5Tget_size(type);
    std::optional<ValueType> known;
    if (kind == H5T_FLOAT) {
        known = standardFloat(type);
    } else if (kind == H5T_INTEGER || kind == H5T_OPAQUE) {
        known = readAs && sizeOf(*readAs) == size ? readAs : labelledType(attributes, size);
        if (!known && kind == H5T_INTEGER) {
            known = standardInteger(type);
            entry.mayBeBFloat16 = size == 2;
        } else if (!known && size == 2) {
            known = ValueType::BFloat16;
            entry.typeAssumed = true;
        } else if (!known) {
            return false;
        }
    } else {
        return false;
    }
    Dataset& dataset = entry.dataset;
    dataset.type = known.value_or(ValueType::Float64);
    dataset.convertedByLibrary = !known;
    // Opaque bytes have no stated order; the machines that write them are little-endian.
    const bool bigEndian = kind != H5T_OPAQUE && H5Tget_order(type) == H5T_ORDER_BE;
    dataset.byteSwapped = known && bigEndian != (std::endian::native == std::endian::big);
    return true;
}

/// Looks through array and variable-length types, which add axes, to the number inside.
bool describeElement(hid_t type, const Attributes& attributes, std::optional<ValueType> readAs, Entry& entry)
{
    Dataset& dataset = entry.dataset;
    const H5T_class_t kind = H5Tget_class(type);
    if (kind != H5T_ARRAY && kind != H5T_VLEN)
        return describeNumber(type, attributes, readAs, entry);
    if (kind == H5T_VLEN) {
        dataset.access = Dataset::Access::Ragged;
    } else {
        std::vector<hsize_t> extents(static_cast<size_t>(check(H5Tget_array_ndims(type))));
        check(H5Tget_array_dims2(type, extents.data()));
        dataset.shape.insert(dataset.shape.end(), extents.begin(), extents.end());
    }
    return describeNumber(own(H5Tget_super(type)), attributes, readAs, entry) && !dataset.convertedByLibrary;
}

std::optional<SkipReason> reasonToSkip(const Dataset& dataset, const Attributes& attributes, bool isNull)
{
    const auto matlabClass = attributes.text("MATLAB_class");
    if (matlabClass == "char" || matlabClass == "logical")
        return SkipReason::NotNumeric;
    if (isNull || volume(dataset.shape) == 0 || attributes.has("MATLAB_empty"))
        return SkipReason::Empty;
    const bool looksLikeIds = isInteger(dataset.type) && (sizeOf(dataset.type) == 8 || dataset.shape.size() <= 1);
    if (looksLikeIds || attributes.text("CLASS") == "DIMENSION_SCALE")
        return volume(dataset.shape) == 1 ? SkipReason::Scalar : SkipReason::SideData;
    return std::nullopt;
}

Annotations annotationsOf(const Attributes& attributes)
{
    Annotations annotations{.name = attributes.text("name").value_or(""),
                            .opType = attributes.text("op_type").value_or(""),
                            .order = attributes.integer("order"),
                            .scaleFrom = attributes.text("scale_from").value_or(""),
                            .fusedInto = attributes.text("fused_into").value_or(""),
                            .kernelRole = kernelRoleNamed(attributes.text("kernel_role").value_or("")),
                            .kernelAxis = attributes.integer("kernel_axis"),
                            .macs = attributes.integer("macs"),
                            .weightCount = attributes.integer("weight_count"),
                            .meanImportance = attributes.number("mean_importance"),
                            .producerInput = attributes.text("producer_input").value_or(""),
                            .producerMacs = attributes.integer("producer_macs"),
                            .hasNoSamples = attributes.text(axisKey(AxisRole::Sample)) == "none",
                            .sameTensor = attributes.integer("same_tensor").value_or(0) != 0,
                            .cachedBy = attributes.text("cached_by").value_or("")};
    for (const AxisRole role : axisRoles)
        annotations.axes[role] = attributes.integer(axisKey(role));
    for (const auto& [kind, name] : sideAttributes) {
        if (auto layer = attributes.text(name))
            annotations.side = {kind, std::move(*layer)};
    }
    return annotations;
}

} // namespace

void describeDataset(hid_t location, const std::string& name, std::optional<ValueType> readAs, FileTable& files,
                     Entry& entry)
{
    const Handle handle(H5Dopen2(location, name.c_str(), localAccess()));
    if (!handle.isValid()) {
        const ErrorStack failure;
        if (!failure.mentions("bad version number for datatype"))
            throwFailure(failure);
        // Plain numbers keep the old encoding; it is bool, compound and complex that have a new one.
        entry.skip = SkipReason::NotNumeric;
        entry.skipDetail = fmt::format("its type is too new for HDF5 {}", libraryVersion());
        return;
    }
    const Attributes attributes(handle);
    entry.annotations = annotationsOf(attributes);

    Dataset& dataset = entry.dataset;
    const Handle space = own(H5Dget_space(handle));
    dataset.shape = shapeOf(space);
    dataset.spaceRank = dataset.shape.size();
    if (!describeElement(own(H5Dget_type(handle)), attributes, readAs, entry))
        entry.skip = SkipReason::NotNumeric;
    else
        entry.skip = reasonToSkip(dataset, attributes, H5Sget_simple_extent_type(space) == H5S_NULL);
    if (entry.skip)
        return;
    if (dataset.shape.empty())
        dataset.shape = {1};
    if (!describeStorage(handle, files, dataset))
        entry.skip = SkipReason::NeverWritten;
}

} // namespace calibscope::hdf5
