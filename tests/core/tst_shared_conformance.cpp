// The toolkits' recorded results, when they are beside the checkout.
#include "core/base/json.h"
#include "core/base/text.h"
#include "tests/support/fixtures.h"

using namespace calibscope;
using namespace calibscope::test;

namespace {

Json load(const char* name)
{
    return Json::parse(readFile(sharedFolder() / "conformance" / name));
}

Tensor tensorNamed(const std::string& name)
{
    return Tensor(readDataset(sharedFolder() / "conformance" / "inputs.h5", name));
}

Scheme schemeOf(const Json& item)
{
    const int qmin = item.value("qmin", -1);
    const int bits = item.value("bits", 8);
    return {{qmin < 0 ? NumberType::Signed : NumberType::Unsigned, bits},
            item.value("symmetric", true),
            qmin == -(1 << (bits - 1)),
            item.value("power_of_two", false)};
}

std::string labelOf(const Json& item)
{
    std::vector<std::string> options;
    for (const auto& option : item["options"].items())
        options.push_back(option.key() + "=" + option.value().dump());
    return item["method"].get<std::string>() + ":" + join(options, ",");
}

/// The keys on which the proposal differs from the case.
std::string differences(const Proposal& proposal, const Json& item)
{
    if (item.contains("near_ties") && proposal.index != item["index"].get<int>())
        return std::ranges::count(item["near_ties"], Json(proposal.index.value_or(-1))) > 0 ? "" : "index";
    std::string wrong;
    const auto check = [&](const char* key, double value, double tolerance) {
        if (item.contains(key) && !(std::abs(value - item[key].get<double>()) <= tolerance * std::abs(value)))
            wrong += QString(" %1=%2").arg(key).arg(value, 0, 'g', 10).toStdString();
    };
    check("index", proposal.index.value_or(-1), 0);
    check("index_low", proposal.indexLow.value_or(-1), 0);
    check("zero_point", proposal.quantizer.zeroPoint, 0);
    check("scale", proposal.quantizer.scale, 1e-6);
    check("threshold", proposal.range.max, 1e-6);
    check("min", proposal.range.min, 1e-6);
    check("max", proposal.range.max, 1e-6);
    return wrong;
}

float fromBits(const Json& hex)
{
    return std::bit_cast<float>(static_cast<uint32_t>(std::stoul(hex.get<std::string>(), nullptr, 16)));
}

/// Which scale a value has under ONNX's `axis` and `block_size`.
size_t onnxScaleIndex(const Json& item, size_t position)
{
    if (!item.contains("axis"))
        return 0;
    const Box box = Box::whole(item["shape"].get<Shape>());
    const size_t axis = *resolveAxis(item["axis"].get<int>(), box.extent);
    if (!item.contains("block_size"))
        return box.coordinate(axis, position);
    Shape point(box.extent.size());
    for (size_t i = 0; i < point.size(); ++i)
        point[i] = box.coordinate(i, position) / (i == axis ? item["block_size"].get<uint64_t>() : 1);
    return Box::whole(item["scale_shape"].get<Shape>()).offsetOf(point);
}

} // namespace

class TestSharedConformance : public QObject {
    Q_OBJECT

private slots:
    void initTestCase()
    {
        if (!std::filesystem::exists(sharedFolder() / "conformance"))
            QSKIP("The full test sets are not beside the checkout.");
    }

    void toolkitCases()
    {
        std::map<std::string, Tensor> tensors;
        QStringList failures;
        int asserted = 0;
        const Json expected = load("expected.json");
        for (const Json& item : expected["cases"]) {
            const auto name = item["tensor"].get<std::string>();
            const Tensor& tensor =
                tensors.contains(name) ? tensors.at(name) : tensors.emplace(name, tensorNamed(name)).first->second;
            const Candidate candidate = tensor.calibrateOne(schemeOf(item), labelOf(item));
            if (item.contains("informative"))
                continue;
            ++asserted;
            std::string wrong = candidate.hasNumbers() ? differences(candidate, item) : candidate.error;
            if (item.contains("error"))
                wrong = candidate.hasNumbers() ? "no refusal" : "";
            int64_t sum = 0;
            int64_t squares = 0;
            for (const float value : item.contains("code_sum") ? tensor.values() : Values()) {
                const int64_t code = candidate.quantizer.quantize(value);
                sum += code;
                squares += code * code;
            }
            if (sum != item.value("code_sum", int64_t{0}) || squares != item.value("code_square_sum", int64_t{0}))
                wrong += " codes";
            if (!wrong.empty())
                failures << QString::fromStdString(wrong + " in " + item.dump());
        }
        qInfo("%d cases asserted, %d wrong", asserted, static_cast<int>(failures.size()));
        for (const QString& failure : failures.mid(0, 30))
            qWarning("%s", qPrintable(failure));
        QVERIFY(asserted > 2000);
        QVERIFY(failures.isEmpty());
    }

    void searchesOnGivenHistograms()
    {
        const Json expected = load("histograms.json");
        const Tensor unused({1});
        for (Json item : expected["cases"]) {
            const Json& given = *std::ranges::find(expected["histograms"], item["histogram"],
                                                   [](const Json& entry) { return entry["name"]; });
            item["options"]["bins"] = given["counts"].size();
            Summary summary;
            summary.count = summary.zeros = 1;
            summary.min = given["lower_edge"];
            summary.max =
                summary.min + given["bin_width"].get<double>() * static_cast<double>(given["counts"].size());
            const BoundMethod bound = MethodRegistry().bind(labelOf(item));
            const Distribution distribution(summary);
            const Scheme scheme = schemeOf(item);
            ExactCounts exactCounts;
            const MethodInput input{unused.info(), summary, distribution, scheme, bound.options, exactCounts};
            ExactCountRequest request;
            if (item.contains("error")) {
                QVERIFY_THROWS_EXCEPTION(Error, bound.method->request(input, request));
                continue;
            }
            bound.method->request(input, request);
            const LinearBins bins = *request.histograms.begin();
            exactCounts.histograms.try_emplace(bins, bins).first->second.counts =
                given["counts"].get<std::vector<uint64_t>>();
            const std::string wrong = differences(bound.method->choose(input), item);
            QVERIFY2(wrong.empty(), (wrong + " in " + item.dump()).c_str());
        }
    }

    void ownKl()
    {
        const Json expected = load("own_kl.json");
        for (const auto& type : expected.items()) {
            for (const auto& tensor : type.value().items()) {
                const double found =
                    tensorNamed(tensor.key()).calibrateOne(schemeNamed(type.key()), "kl").range.peak();
                QVERIFY2(std::abs(found - tensor.value().get<double>()) <= 1e-6 * found,
                         (type.key() + " " + tensor.key() + " " + std::to_string(found)).c_str());
            }
        }
    }

    void burnVectors()
    {
        const Json expected = load("expected.json");
        for (const Json& item : expected["burn_vectors"]) {
            const Tensor tensor(item["values"].get<Values>(), item["shape"].get<Shape>());
            Scheme scheme = schemeOf(item);
            scheme.granularity.block = item.value("block", Shape());
            const Candidate candidate = tensor.calibrateOne(scheme, "minmax-burn");
            const auto quantizers =
                candidate.regions ? candidate.regions->quantizers : std::vector{candidate.quantizer};
            QCOMPARE(quantizers.size(), item["scales"].size());
            for (size_t i = 0; i < quantizers.size(); ++i) {
                COMPARE_NEAR(quantizers[i].scale, item["scales"][i].get<double>(), 1e-5 * quantizers[i].scale);
                QCOMPARE(quantizers[i].zeroPoint, item.value("zero_point", 0));
            }
            for (size_t i = 0; item.contains("codes") && i < tensor.values().size(); ++i) {
                const Quantizer& quantizer = quantizers[i * quantizers.size() / tensor.values().size()];
                const int code = quantizer.quantize(tensor.values()[i]);
                QCOMPARE(code, item["codes"][i].get<int>());
                if (item.contains("dequantized"))
                    COMPARE_NEAR(quantizer.dequantize(code), item["dequantized"][i].get<double>(), 1e-6);
            }
        }
    }

    void onnxQuantizeLinear()
    {
        const Json expected = load("quantize_linear.json");
        for (const Json& item : expected["cases"]) {
            const auto type = item["type"].get<std::string>();
            if (type.starts_with("float4"))
                continue;
            const Grid grid = gridOf(schemeNamed(type == "float8e4m3fn" ? "fp8-e4m3"
                                                 : type == "float8e5m2" ? "fp8-e5m2"
                                                                        : type + " full"));
            for (size_t i = 0; i < item["x_bits"].size(); ++i) {
                const size_t group = onnxScaleIndex(item, i);
                const Quantizer quantizer{grid, fromBits(item["scale_bits"][group]),
                                          grid.type.isInteger() ? item["zero_point"][group].get<int>() : 0};
                const int code = quantizer.quantize(fromBits(item["x_bits"][i]));
                const bool same =
                    code == item["q"][i].get<int>() && std::bit_cast<uint32_t>(quantizer.dequantize(code)) ==
                                                           std::bit_cast<uint32_t>(fromBits(item["dq_bits"][i]));
                QVERIFY2(same, (item["name"].get<std::string>() + " at " + std::to_string(i)).c_str());
            }
        }
    }
};

QTEST_APPLESS_MAIN(TestSharedConformance)
#include "tst_shared_conformance.moc"
