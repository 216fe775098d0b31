// What the command line cannot time: one search apart from its reading, and a lesser instruction set.
// usage: bench_core search DUMP METHOD | bench_core avx2 DUMP
#include "core/analysis/slice_reader.h"
#include "core/formats/formats.h"
#include "core/session/session.h"

#include <fmt/core.h>
#include <hwy/targets.h>

#include <algorithm>
#include <chrono>

using namespace calibscope;

namespace {

/// The median, in seconds, on the first layer.
double timeSearch(const Session& session, WorkerPool& pool, const std::string& label)
{
    const SliceReader reader(session.activations(), {pool});
    const OpenSlice open = reader.open(LayerSlice{}).withDistribution();
    const BoundMethod bound = MethodRegistry().bind(label);
    const Scheme scheme;
    ExactCounts exactCounts;
    const MethodInput input{open.info(), *open.summary, *open.distribution, scheme, bound.options, exactCounts,
                            {}};
    ExactCountRequest request;
    bound.method->request(input, request);
    exactCounts = countExactly(reader.scanOf(open), *open.summary, request);

    std::vector<double> seconds(51);
    for (double& time : seconds) {
        const auto start = std::chrono::steady_clock::now();
        bound.method->choose(input);
        time = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    }
    std::ranges::sort(seconds);
    return seconds[seconds.size() / 2];
}

std::string calibrateWithAvx2(const Session& session, WorkerPool& pool)
{
    // Better targets have lower bits.
    hwy::DisableTargets(HWY_AVX2 - 1);
    std::vector<LayerRequest> requests;
    for (const LayerId layer : session.graph().layers())
        requests.push_back(session.requestFor(layer, false));
    const Results results = analyze(session.activations(), requests, {pool});
    return jsonFormat().write(scaleTableOf(session.dump(), session.plan(), results), {});
}

} // namespace

int main(int argc, char** argv)
{
    try {
        const std::vector<std::string> arguments(argv + 1, argv + argc);
        const Session session({{{Path(arguments.at(1))}}}, {}, {});
        WorkerPool pool;
        if (arguments[0] == "search")
            fmt::print("{}\n", timeSearch(session, pool, arguments.at(2)));
        else
            fmt::print("{}", calibrateWithAvx2(session, pool));
        return 0;
    } catch (const std::exception& error) {
        std::fputs(error.what(), stderr);
        return 1;
    }
}
