// The Graph view, on a model of 2,000 tensors.
#include "tests/support/user.h"
#include "ui/plots/graph_plot.h"

#include <QJsonArray>
#include <QJsonDocument>

using namespace calibscope;
using namespace calibscope::test;
using ui::GraphScene;

namespace {

constexpr int blocks = 200;

std::string tensor(int block, const char* name)
{
    return block < 0 ? "input" : "net." + std::to_string(block) + '.' + name;
}

/// Each block has ten operators, of which one reads a mask that all share. Three tensors of each are layers.
Path writeModel(const User& user)
{
    QJsonArray nodes;
    std::vector<NamedTensor> layers;
    for (int block = 0; block < blocks; ++block) {
        const auto add = [&](const char* type, const std::vector<std::string>& inputs, const char* output) {
            QJsonArray names;
            std::ranges::transform(inputs, std::back_inserter(names), QString::fromStdString);
            nodes << QJsonObject{{"op_type", type},
                                 {"inputs", names},
                                 {"outputs", QJsonArray{QString::fromStdString(tensor(block, output))}}};
        };
        const auto own = [&](const char* name) { return tensor(block, name); };
        add("Norm", {tensor(block - 1, "sum")}, "norm");
        for (const char* head : {"q", "k", "v"})
            add("MatMul", {own("norm")}, head);
        add("MatMul", {own("q"), own("k")}, "scores");
        add("Add", {own("scores"), "mask"}, "masked");
        add("Softmax", {own("masked")}, "shares");
        add("MatMul", {own("shares"), own("v")}, "mixed");
        add("<b>Reshape", {own("mixed")}, "flat");
        add("Add", {own("flat"), tensor(block - 1, "sum")}, "sum");
        for (const char* name : {"norm", "mixed", "flat"})
            layers.push_back({own(name), {4, 50}, draw("student", 200, static_cast<unsigned>(layers.size()))});
    }
    Path dump = user.file("model.h5");
    writeDump(dump, layers);
    writeAttribute(dump, tensor(7, "flat"), "scale_from", tensor(7, "mixed"));
    writeAttribute(dump, "/", "graph", QJsonDocument(QJsonObject{{"nodes", nodes}}).toJson().toStdString());
    return dump;
}

ui::GraphPlot* showGraphOf(const User& user, const std::string& layer)
{
    user.document().focus().setLayer(user.document().session().graph().find(layer).value());
    user.choose("View/Graph");
    user.settle();
    return user.find<ui::GraphPlot>("Graph");
}

size_t boxOf(const ui::GraphPlot* plot, const std::string& name)
{
    return plot->scene()->boxOf(plot->scene()->graph->find(name).value()).value();
}

void clickBox(const User& user, ui::GraphPlot* plot, size_t box)
{
    QTest::mouseClick(plot, Qt::LeftButton, {}, plot->pixelsOf(box).center().toPoint());
    user.settle();
}

} // namespace

class TestGraph : public QObject {
    Q_OBJECT

private slots:
    void findsBlocksInNames_data()
    {
        QTest::addColumn<QString>("block");
        QTest::newRow("/bert/layer.11/ffn/Mul_1_output_0") << "/bert/layer.11";
        QTest::newRow("/layer2/layer2.0/downsample/downsample.0/Conv_output_0") << "/layer2/layer2.0";
        QTest::newRow("h.3.mlp.fc") << "h.3";
        QTest::newRow("linear_12") << "";
        QTest::newRow("input.4") << "";
        QTest::newRow("a..b") << "";
    }

    void findsBlocksInNames()
    {
        QFETCH(const QString, block);
        QCOMPARE(blockOf(QTest::currentDataTag()), block.toStdString());
    }

    void showsOneBlockWithoutOverlap()
    {
        const User user;
        user.open(writeModel(user));
        const ui::GraphPlot* plot = showGraphOf(user, tensor(7, "mixed"));
        const GraphScene& scene = *plot->scene();
        QCOMPARE(scene.excerpt.block, "net.7");
        QCOMPARE(scene.excerpt.operators.size(), 10U);
        for (const QRectF& box : scene.layout.boxes)
            QCOMPARE(std::ranges::count_if(scene.layout.boxes,
                                           [&](const QRectF& other) { return other.intersects(box); }),
                     1);
        for (const GraphScene::Arrow& arrow : scene.arrows)
            QVERIFY(scene.layout.boxes[arrow.from].bottom() < scene.layout.boxes[arrow.to].top());
        QVERIFY(QRectF(plot->rect()).contains(plot->pixelsOf(boxOf(plot, tensor(7, "mixed")))));
    }

    void labelsTypesErrorsAndSharedScales()
    {
        const User user;
        user.open(writeModel(user));
        const ui::GraphPlot* plot = showGraphOf(user, tensor(7, "norm"));
        const auto badgeOf = [&](const char* name) {
            return ui::GraphPainter(user.document(), *plot->scene(), ui::GraphColoring::Sqnr)
                .badgeOf(*user.document().session().graph().find(tensor(7, name)));
        };
        QCOMPARE(QStringList({badgeOf("norm"), badgeOf("mixed"), badgeOf("flat")}), QStringList({"", "A", "A"}));
        const size_t norm = boxOf(plot, tensor(7, "norm"));
        VERIFY_CONTAINS(plot->describe(norm), "int8 · " + user.column("Candidates", 2).back() + " dB");
        user.choose("Layer/Keep float");
        user.settle();
        QVERIFY(plot->describe(norm).endsWith("\nfloat"));
        VERIFY_CONTAINS(QString::fromStdString(user.saveThrough("File/Save plot…", "graph.svg")),
                        "&lt;b&gt;Reshape");
    }

    void selectsZoomsPansAndLeadsOn()
    {
        const User user;
        user.open(writeModel(user));
        ui::GraphPlot* plot = showGraphOf(user, tensor(7, "norm"));
        user.choose("View/Reset zoom");
        const size_t flat = boxOf(plot, tensor(7, "flat"));
        const QRectF before = plot->pixelsOf(flat);
        clickBox(user, plot, flat);
        QCOMPARE(user.document().focus().layerName(), tensor(7, "flat"));
        QCOMPARE(plot->pixelsOf(flat), before);

        plot->zoomBy(3);
        const QRectF zoomed = plot->pixelsOf(flat);
        COMPARE_NEAR(zoomed.width(), 3 * before.width(), 1e-6);
        QTest::mousePress(plot, Qt::LeftButton, {}, {20, 200});
        moveMouse(plot, {20, 150}, Qt::LeftButton, {});
        QTest::mouseRelease(plot, Qt::LeftButton, {}, {20, 150});
        COMPARE_NEAR(plot->pixelsOf(flat).top(), zoomed.top() - 50, 1e-6);

        user.choose("View/Reset zoom");
        const std::vector<GraphScene::Box>& boxes = plot->scene()->boxes;
        clickBox(user, plot,
                 static_cast<size_t>(std::ranges::find(boxes, QString("net.8.norm"), &GraphScene::Box::title) -
                                     boxes.begin()));
        QCOMPARE(plot->scene()->excerpt.block, "net.8");
        QCOMPARE(user.document().focus().layerName(), tensor(8, "norm"));
    }

    void aNeighbourhoodDoesNotFollowTheMaskIntoEveryBlock()
    {
        const User user;
        user.open(writeModel(user));
        const ui::GraphPlot* plot = showGraphOf(user, tensor(100, "mixed"));
        user.pick("Graph extent", "neighbourhood");
        user.settle();
        const std::vector<OperatorId>& operators = plot->scene()->excerpt.operators;
        QCOMPARE(operators.size(), 20U);
        QVERIFY(indexOf(operators.front()) >= 980 && indexOf(operators.back()) < 1030);

        // Each step supersedes the layout before it, and closing supersedes the last.
        for (int step = 0; step < 30; ++step)
            user.choose("View/Next layer");
        user.settle();
        QVERIFY(boxOf(plot, tensor(110, "mixed")) > 0);
        user.choose("View/Next layer");
        user.choose("File/Close");
        user.settle();
        QVERIFY(!plot->scene());
    }

    void hidesWithoutAGraphAndNamesABrokenOne()
    {
        const User user;
        user.open(user.writeNetwork());
        QVERIFY_THROWS_EXCEPTION(std::runtime_error, user.choose("View/Graph"));
        const Path dump = user.writeNetwork("broken.h5");
        writeAttribute(dump, "/", "graph", R"({"nodes": [{"op_type": "Relu", "inputs": ["conv"]}]})");
        user.open(dump);
        VERIFY_CONTAINS(showGraphOf(user, "conv")->accessibleDescription(),
                        "graph of broken.h5 cannot be read: nodes[0].outputs");
    }
};

QTEST_MAIN(TestGraph)
#include "tst_graph.moc"
