#include "ui/plots/graph_layout.h"

#include "core/base/error.h"

#include <fmt/core.h>
#include <gvc.h>

#include <array>
#include <memory>
#include <mutex>
#include <span>

// NOLINTNEXTLINE(readability-identifier-naming): Graphviz names it.
extern "C" gvplugin_library_t gvplugin_dot_layout_LTX_library;

namespace calibscope::ui {
namespace {

constexpr double pointsPerInch = 72;

/// With the layout engine linked in, it looks for no plugins or fonts.
GVC_t* context()
{
    static const std::array<lt_symlist_t, 2> builtIn{
        {{"gvplugin_dot_layout_LTX_library", &gvplugin_dot_layout_LTX_library}, {}}};
    static GVC_t* const made = gvContextPlugins(builtIn.data(), 0);
    return made;
}

/// Only numbers go into it, so no name needs quoting.
std::string dotText(const std::vector<QSizeF>& sizes, const std::vector<std::pair<size_t, size_t>>& arrows)
{
    std::string text =
        R"(digraph { ranksep=0.22; nodesep=0.3; node [shape=box, fixedsize=true, label=""]; edge [dir=none];)";
    for (size_t i = 0; i < sizes.size(); ++i)
        text += fmt::format("{} [width={:.3f}, height={:.3f}];", i, sizes[i].width() / pointsPerInch,
                            sizes[i].height() / pointsPerInch);
    for (const auto& [from, to] : arrows)
        text += fmt::format("{} -> {};", from, to);
    return text + '}';
}

/// Graphviz's y axis points up.
QPointF pointOf(const pointf& point)
{
    return {point.x, -point.y};
}

QPainterPath pathOf(Agedge_t* edge)
{
    if (!edge || !ED_spl(edge))
        return {};
    const bezier& curve = *ED_spl(edge)->list;
    const std::span points(curve.list, static_cast<size_t>(curve.size));
    QPainterPath path(pointOf(points[0]));
    for (size_t i = 1; i + 2 < points.size(); i += 3)
        path.cubicTo(pointOf(points[i]), pointOf(points[i + 1]), pointOf(points[i + 2]));
    return path;
}

} // namespace

GraphLayout layOutGraph(const std::vector<QSizeF>& sizes, const std::vector<std::pair<size_t, size_t>>& arrows)
{
    // The library keeps its state in globals.
    static std::mutex mutex;
    const std::lock_guard lock(mutex);
    GVC_t* const engine = context();
    const std::unique_ptr<Agraph_t, int (*)(Agraph_t*)> graph(agmemread(dotText(sizes, arrows).c_str()), agclose);
    if (!graph || gvLayout(engine, graph.get(), "dot") != 0)
        throw Error(Cause::BadFile, "Graphviz cannot lay out this part of the graph.");

    const auto nodeOf = [&](size_t index) { return agnode(graph.get(), std::to_string(index).data(), 0); };
    GraphLayout layout;
    for (size_t i = 0; i < sizes.size(); ++i) {
        QRectF& box = layout.boxes.emplace_back(QPointF(), sizes[i]);
        box.moveCenter(pointOf(ND_coord(nodeOf(i))));
        layout.bounds |= box;
    }
    for (const auto& [from, to] : arrows)
        layout.bounds |=
            layout.arrows.emplace_back(pathOf(agedge(graph.get(), nodeOf(from), nodeOf(to), nullptr, 0)))
                .boundingRect();
    gvFreeLayout(engine, graph.get());
    return layout;
}

} // namespace calibscope::ui
