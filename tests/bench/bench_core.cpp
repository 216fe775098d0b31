// What the command line cannot time: one search apart from its reading, and a lesser instruction set.
// usage: bench_core search DUMP METHOD | bench_core avx2 DUMP
#include "core/formats/formats.h"
#include "core/project/reading.h"

#include <fmt/core.h>
#include <hwy/targets.h>

#include <algorithm>
#include <chrono>

using namespace calibscope;

namespace {

/// The median, in seconds, on the first layer.
double timeSearch(const Source& source, WorkerPool& pool, const std::string& label)
{
    Reading reading(source, pool, {});
    const View view;
    const auto blocks = reading.open(view);
    const auto summary = reading.summarize(*blocks, view).summary;
    const Distribution distribution(*summary);
    const BoundMethod bound = MethodRegistry().bind(label);
    const Scheme scheme;
    ExactCounts exactCounts;
    const MethodInput input{blocks->info(), *summary, distribution, scheme, bound.options, exactCounts, {}};
    ExactCountRequest request;
    bound.method->request(input, request);
    exactCounts = countExactly(reading.scanOf(*blocks, view.selection), *summary, request);

    std::vector<double> seconds(51);
    for (double& time : seconds) {
        const auto start = std::chrono::steady_clock::now();
        bound.method->choose(input);
        time = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    }
    std::ranges::sort(seconds);
    return seconds[seconds.size() / 2];
}

std::string calibrateWithAvx2(const Source& source, WorkerPool& pool)
{
    // Better targets have lower bits.
    hwy::DisableTargets(HWY_AVX2 - 1);
    std::vector<LayerRequest> requests;
    for (size_t layer = 0; layer < source.dump().layers.size(); ++layer)
        requests.push_back(requestFor(source, {}, layer, false));
    const std::vector<LayerResult> results = analyze({source, {}, pool}, requests);
    return jsonFormat().write(scaleTableOf(source.dump(), pointersTo(results)), {});
}

} // namespace

int main(int argc, char** argv)
{
    try {
        const std::vector<std::string> arguments(argv + 1, argv + argc);
        const Source source(std::vector<Path>{arguments.at(1)});
        WorkerPool pool;
        if (arguments[0] == "search")
            fmt::print("{}\n", timeSearch(source, pool, arguments.at(2)));
        else
            fmt::print("{}", calibrateWithAvx2(source, pool));
        return 0;
    } catch (const std::exception& error) {
        std::fputs(error.what(), stderr);
        return 1;
    }
}
