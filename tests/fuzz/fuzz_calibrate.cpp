// Any stored values, in any scheme: every method answers or refuses, and ours always give a usable scale.
#include "core/findings/findings.h"
#include "core/summary/sketch.h"
#include "core/tensors/value_type.h"
#include "tests/fuzz/fuzz.h"

#include <cmath>
#include <cstring>

using namespace calibscope;

namespace {

class Bytes : public LayerValues {
public:
    Bytes(std::string_view input, ValueType type)
        : m_values(input.size() / sizeOf(type) / 2 * 2), m_exact(fitsFloat(type) ? 0 : m_values.size())
    {
        std::vector<uint64_t> aligned(input.size() / 8 + 1);
        std::memcpy(aligned.data(), input.data(), input.size());
        convertValues(std::as_bytes(std::span(aligned)).data(), type, m_values, m_exact);
        m_info = {.shape = {m_values.size() / 2, 2}, .axes = {0, 1}};
    }

    const LayerInfo& info() const override { return m_info; }
    uint64_t pieceCount() const override { return 1; }
    void read(uint64_t, const SlabSink& sink) const override
    {
        sink({.values = m_values, .exact = m_exact, .box = Box::whole(m_info.shape), .row = {0, 2}});
    }

private:
    std::vector<float> m_values;
    std::vector<double> m_exact;
    LayerInfo m_info;
};

} // namespace

void fuzz(std::string_view input)
{
    static const MethodRegistry registry;
    static WorkerPool pool(1);
    const auto type = static_cast<ValueType>(takeByte(input) % 14);
    const auto family = static_cast<NumberType::Family>(takeByte(input) % NumberType::Float);
    const auto bits = static_cast<int>(2 + takeByte(input) % 9);
    const unsigned flags = takeByte(input);
    const bool isInteger = family <= NumberType::Unsigned;
    const NumberType number{family, isInteger ? bits : family >= NumberType::MxFp4 ? 4 : 8};
    const Scheme scheme = withType({number,
                                    !isInteger || (flags & 1) != 0,
                                    (flags & 2) != 0,
                                    (flags & 20) == 4,
                                    {.perToken = (flags & 16) != 0},
                                    (flags & 32) != 0},
                                   number);
    const BoundMethod method = registry.bind(registry.all()[takeByte(input) % registry.all().size()]->id);
    if (input.size() < 16 || input.size() > slabCapacity)
        return;

    const Bytes source(input, type);
    const Selection selection{.ignoreMasks = (flags & 8) != 0};
    const Scan scan{source, selection, pool};
    const Summary summary = summarize(scan);
    const Distribution distribution(summary);
    require(distribution.count() == static_cast<double>(summary.count));
    const Sketch sketch(distribution, summary.range());
    const Candidate candidate = calibrate(scan, summary, distribution, scheme, {&method, 1})[0];
    if (method.method->source.empty() && summary.count > 0 && (isInteger || method.label != "kl") &&
        (scheme.isCalibrated() || method.label == "minmax"))
        require(candidate.isExportable() && std::isnormal(candidate.quantizer.scale) &&
                std::isfinite(candidate.metrics.mse()));
    observe({source.info(), summary, distribution, scheme, candidate.hasNumbers() ? &candidate : nullptr,
             &method.options});
}
