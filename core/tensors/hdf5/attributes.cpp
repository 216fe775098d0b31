#include "core/tensors/hdf5/attributes.h"

#include "core/base/text.h"

#include <algorithm>

namespace calibscope::hdf5 {

Attributes::Attributes(hid_t object) : m_object(object)
{
    const auto collect = [](hid_t, const char* name, const H5A_info_t*, void* names) -> herr_t {
        static_cast<std::vector<std::string>*>(names)->emplace_back(name);
        return 0;
    };
    // Without them, bfloat16 would pass for integers.
    check(H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, collect, &m_names));
}

bool Attributes::has(std::string_view name) const
{
    return std::ranges::find(m_names, name) != m_names.end();
}

Handle Attributes::openSingle(const std::string& name) const
{
    if (!has(name))
        return {};
    Handle attribute(H5Aopen(m_object, name.c_str(), H5P_DEFAULT));
    if (!attribute.isValid() || H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute))) != 1)
        return {};
    return attribute;
}

std::optional<std::string> Attributes::text(const std::string& name) const
{
    const Handle attribute = openSingle(name);
    if (!attribute.isValid())
        return std::nullopt;
    const Handle type(H5Aget_type(attribute));
    if (H5Tget_class(type) != H5T_STRING)
        return std::nullopt;
    if (H5Tis_variable_str(type) > 0) {
        char* characters = nullptr;
        if (H5Aread(attribute, type, static_cast<void*>(&characters)) < 0 || !characters)
            return std::nullopt;
        std::string text = validUtf8(characters);
        H5free_memory(characters);
        return text;
    }
    std::string padded(H5Tget_size(type), '\0');
    if (H5Aread(attribute, type, padded.data()) < 0)
        return std::nullopt;
    return validUtf8(padded.substr(0, padded.find('\0')));
}

template <typename Number>
std::optional<Number> Attributes::readAs(hid_t type, const std::string& name) const
{
    const Handle attribute = openSingle(name);
    Number value = 0;
    if (!attribute.isValid() || H5Aread(attribute, type, &value) < 0)
        return std::nullopt;
    return value;
}

std::optional<int64_t> Attributes::integer(const std::string& name) const
{
    return readAs<int64_t>(H5T_NATIVE_INT64, name);
}

std::optional<double> Attributes::number(const std::string& name) const
{
    return readAs<double>(H5T_NATIVE_DOUBLE, name);
}

} // namespace calibscope::hdf5
