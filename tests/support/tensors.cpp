#include "tests/support/tensors.h"

#include "core/base/text.h"

#include <algorithm>
#include <cmath>
#include <random>

namespace calibscope::test {

Tensor::Tensor(Values values, Shape shape, std::optional<size_t> channelAxis, uint64_t slabSize)
    : m_values(std::move(values)),
      m_info{.name = "x",
             .shape = shape.empty() ? Shape{m_values.size()} : std::move(shape),
             .axes = {std::nullopt, channelAxis}},
      m_slabs(Box::whole(m_info.shape), unbrokenTile(m_info.shape, slabSize))
{
    if (m_info.shape.size() > 1)
        m_info.axes[AxisRole::Sample] = 0;
}

void Tensor::read(uint64_t piece, const SlabSink& sink) const
{
    const Box box = m_slabs.trimmedTile(piece);
    sink({.values = std::span(m_values).subspan(Box::whole(m_info.shape).offsetOf(box.start), volume(box.extent)),
          .box = box,
          .row = {0, m_info.shape.back()}});
}

Scan Tensor::scan() const
{
    static WorkerPool pool(1);
    static const Selection everything;
    return {*this, everything, pool};
}

std::vector<Candidate> Tensor::calibrate(const Scheme& scheme, const std::vector<std::string>& labels) const
{
    static const MethodRegistry registry;
    std::vector<BoundMethod> methods;
    std::ranges::transform(labels, std::back_inserter(methods),
                           [](const std::string& label) { return registry.bind(label); });
    const Summary summary = summarize(scan());
    return calibscope::calibrate(scan(), summary, Distribution(summary), scheme, methods);
}

Values draw(std::string_view distribution, size_t count, unsigned seed)
{
    std::mt19937 random(seed);
    const auto even = [&] { return (static_cast<double>(random()) + 0.5) / 0x1p32; };
    const auto normal = [&] {
        const double radius = std::sqrt(-2 * std::log(even()));
        return radius * std::cos(2 * std::numbers::pi * even());
    };
    const std::map<std::string_view, std::function<double(double)>> shapes{
        {"gaussian", [](double x) { return x; }},
        {"laplace", [&](double x) { return std::copysign(std::log(even()), x); }},
        {"uniform", [&](double) { return 4 * even() - 1; }},
        {"offset", [](double x) { return 100 + 2 * x; }},
        {"relu", [](double x) { return std::max(x - 0.5, 0.0); }},
        {"relu6", [](double x) { return std::clamp(4 * x, 0.0, 6.0); }},
        {"gelu", [](double x) { return x * std::erfc(-x / std::sqrt(2)) / 2; }},
        {"student", [&](double x) { return x / std::sqrt(-std::log(even())); }},
        {"outliers", [&](double x) { return even() < 3e-4 ? 1000 * x : x; }},
        {"pixels", [](double x) { return std::round(std::clamp(90 + 20 * x, 0.0, 255.0)); }},
        {"bfloat16",
         [](double x) {
             return std::bit_cast<float>(std::bit_cast<uint32_t>(static_cast<float>(x)) & 0xFFFF0000);
         }},
        {"softmax", [](double x) { return std::exp(2.5 * x) / 5000; }},
        {"padded", [&](double x) { return even() < 0.85 ? 2.9137 : x; }},
        {"clamped", [](double x) { return std::clamp(x, -0.3111, 0.5333); }},
    };
    Values values(count);
    const auto& shape = shapes.at(distribution);
    std::ranges::generate(values, [&] { return static_cast<float>(shape(normal())); });
    return values;
}

const std::vector<std::string>& distributions()
{
    static const std::vector<std::string> names = split(
        "gaussian laplace uniform offset relu relu6 gelu student outliers pixels bfloat16 softmax padded clamped",
        ' ');
    return names;
}

Scheme schemeNamed(std::string_view words)
{
    const std::vector<std::string> list = split(words, ' ');
    const auto has = [&](const char* word) { return std::ranges::count(list, word) > 0; };
    Scheme scheme = withType({}, parseNumberType(list[0]));
    scheme.symmetric = has("symmetric") || (scheme.symmetric && !has("asymmetric"));
    scheme.fullRange = has("full");
    scheme.powerOfTwo = has("pow2");
    scheme.granularity.perToken = has("dynamic");
    scheme.mxCeil = has("ceil");
    return scheme;
}

} // namespace calibscope::test
