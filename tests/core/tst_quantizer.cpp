#include "core/summary/exact_metrics.h"
#include "tests/support/fixtures.h"

#include <rapidcheck.h>

#include <cfloat>

using namespace calibscope;
using namespace calibscope::test;

namespace {

double anyShare()
{
    return *rc::gen::resize(100, rc::gen::inRange(0, 1'000'001)) / 1e6;
}

struct Setting {
    Range range;
    Quantizer quantizer;
};

Setting anySetting()
{
    const auto family = *rc::gen::element(NumberType::Signed, NumberType::Unsigned);
    const Scheme scheme{{family, *rc::gen::resize(100, rc::gen::inRange(2, 17))},
                        *rc::gen::arbitrary<bool>(),
                        *rc::gen::arbitrary<bool>(),
                        *rc::gen::arbitrary<bool>()};
    const double unit = std::pow(10.0, 40 * anyShare() - 20);
    const Range range = fitRange({-unit * anyShare(), unit * (anyShare() + 1e-6)}, scheme);
    Quantizer quantizer = quantizerFor(range, scheme);
    quantizer.rounding =
        *rc::gen::element(Rounding::HalfToEven, Rounding::HalfAwayFromZero, Rounding::HalfAwayAfterZeroPoint);
    return {range, quantizer};
}

} // namespace

class TestQuantizer : public QObject {
    Q_OBJECT

private slots:
    void roundTripErrsByHalfAStepAtMost()
    {
        QVERIFY(rc::check([] {
            const Setting setting = anySetting();
            const Quantizer& quantizer = setting.quantizer;
            for (const double share : {0.0, 1.0, anyShare(), anyShare()}) {
                const auto value = static_cast<float>(setting.range.min + share * setting.range.width());
                const double error =
                    std::abs(static_cast<double>(value) - quantizer.dequantize(quantizer.quantize(value)));
                RC_ASSERT(error <= quantizer.scale / 2.0 + 2 * FLT_EPSILON * setting.range.width());
            }
        }));
    }

    void zeroIsExact()
    {
        QVERIFY(rc::check([] {
            const Quantizer quantizer = anySetting().quantizer;
            RC_ASSERT(quantizer.dequantize(quantizer.quantize(0)) == 0);
        }));
    }

    void codesAreMonotonic()
    {
        QVERIFY(rc::check([] {
            const Setting setting = anySetting();
            const auto low = static_cast<float>((4 * anyShare() - 2) * setting.range.peak());
            const auto high = static_cast<float>(low + std::pow(anyShare(), 4) * setting.range.peak());
            RC_ASSERT(setting.quantizer.quantize(low) <= setting.quantizer.quantize(high));
            RC_ASSERT(setting.quantizer.quantize(INFINITY) == setting.quantizer.grid.qmax);
        }));
    }

    void roundsHalvesByItsRule()
    {
        Quantizer quantizer{gridOf(schemeNamed("int8 asymmetric")), 0.5F, 3};
        QCOMPARE(quantizer.quantize(-0.25F), 3);
        QCOMPARE(quantizer.quantize(-0.75F), 1);
        quantizer.rounding = Rounding::HalfAwayFromZero;
        QCOMPARE(quantizer.quantize(-0.25F), 2);
        quantizer.rounding = Rounding::HalfAwayAfterZeroPoint;
        QCOMPARE(quantizer.quantize(-0.75F), 2);
    }

    void float8KeepsItsLevelsAndSaturates()
    {
        for (const char* type : {"fp8-e4m3", "fp8-e5m2"}) {
            const Quantizer quantizer{gridOf(schemeNamed(type)), 0.25F};
            for (const double level : quantizer.levels())
                QCOMPARE(quantizer.dequantize(quantizer.quantize(static_cast<float>(level))), level);
            QCOMPARE(quantizer.dequantize(quantizer.quantize(-1e30F)), 0.25 * quantizer.grid.qmin);
        }
        const Quantizer e4m3{gridOf(schemeNamed("fp8-e4m3"))};
        QCOMPARE(e4m3.dequantize(e4m3.quantize(17)), 16.0F);
        QCOMPARE(e4m3.dequantize(e4m3.quantize(19)), 20.0F);
    }

    void derivesScalesAsDocumented()
    {
        const Range range{-1, 3};
        QCOMPARE(quantizerFor(range, schemeNamed("int8")).scale, 3.0F / 127);
        QCOMPARE(quantizerFor(range, schemeNamed("int8 full")).scale, 3.0F / 127.5F);
        QCOMPARE(quantizerFor(range, schemeNamed("uint8 symmetric")).scale, 3.0F / 255);
        QCOMPARE(quantizerFor(range, schemeNamed("uint8")).zeroPoint, 64);
        QCOMPARE(quantizerFor(range, schemeNamed("int8 asymmetric")).zeroPoint, -64);
        QCOMPARE(quantizerFor(range, schemeNamed("int8 pow2")).scale, 1.0F / 32);
        QCOMPARE(quantizerFor(range, schemeNamed("uint8 pow2")).zeroPoint, 32);
        QCOMPARE(quantizerFor(range, schemeNamed("fp8-e4m3")).scale, 3.0F / 448);
        QVERIFY(quantizerFor({0, 1e-44}, schemeNamed("int8")).scale == FLT_MIN);
    }

    void groupsBlocksAsRectangles()
    {
        Values values(32);
        std::iota(values.begin(), values.end(), 1.0F);
        Scheme scheme;
        scheme.granularity.block = {2, 4};
        for (const uint64_t blockSize : {3, 8, 32}) {
            const Candidate candidate = Tensor(values, {4, 8}, {}, blockSize).calibrateOne(scheme, "minmax");
            QVERIFY(std::ranges::equal(candidate.regions->ranges, std::array{12, 16, 28, 32}, {}, &Range::max));
            QVERIFY(candidate.metrics.exact);
        }
        scheme.granularity.block = {3};
        QCOMPARE(Tensor(values, {4, 8}).calibrateOne(scheme, "minmax").error,
                 std::string("A block of 3 does not divide the shape 4×8"));
    }
};

QTEST_APPLESS_MAIN(TestQuantizer)
#include "tst_quantizer.moc"
