// Any pipeline of our filters on any bytes either fails cleanly or gives a chunk of the declared size.
#include "core/base/error.h"
#include "core/tensors/filters.h"
#include "tests/fuzz/fuzz.h"

#include <algorithm>
#include <array>

using namespace calibscope;

void fuzz(std::string_view input)
{
    constexpr std::array ids{DeflateFilter, ShuffleFilter, Fletcher32Filter, LzfFilter,
                             BloscFilter,   Lz4Filter,     ZstdFilter};
    std::vector<Filter> pipeline(takeByte(input) % 4);
    for (Filter& filter : pipeline)
        filter = {ids[takeByte(input) % ids.size()], {}, {takeByte(input) % 10}};
    const uint32_t skipMask = takeByte(input);
    const size_t size = 4 * takeByte(input) + 4;
    Buffer data;
    Buffer spare;
    std::ranges::copy(std::as_bytes(std::span(input)), data.reset(input.size()).begin());
    try {
        decodeChunk(pipeline, skipMask, data, spare, size);
        require(data.bytes().size() == size);
    } catch (const Error& error) {
        require(error.cause() == Cause::DamagedChunk);
    }
}
