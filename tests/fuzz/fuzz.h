#pragma once

#include "core/base/error.h"
#include "core/base/json_reader.h"

#include <cstdint>
#include <cstdlib>
#include <string_view>

/// Each fuzz_*.cpp defines this.
void fuzz(std::string_view input);

inline void require(bool holds)
{
    if (!holds)
        std::abort();
}

template <typename Parse>
void mayRefuse(Parse parse)
{
    try {
        parse();
    } catch (const calibscope::Error&) {
    } catch (const calibscope::UsageError&) {
    } catch (const calibscope::Malformed&) {
    }
}

/// Removes a byte from the front. Past the end there are zeros.
inline unsigned takeByte(std::string_view& input)
{
    if (input.empty())
        return 0;
    const auto byte = static_cast<unsigned char>(input.front());
    input.remove_prefix(1);
    return byte;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size)
{
    fuzz({reinterpret_cast<const char*>(data), size});
    return 0;
}
