// An excerpt of the graph as boxes and arrows. It holds nothing that an edit of the plan changes.
#pragma once

#include "core/graph/graph.h"
#include "core/graph/operators.h"
#include "ui/plots/graph_layout.h"

#include <QFont>

namespace calibscope::ui {

struct GraphScene {
    struct Box {
        enum Kind {
            Operator,
            Layer, ///< The label on a tensor that the dump has.
            Port,  ///< Where a tensor comes from or goes to, outside the excerpt.
        };

        Kind kind;
        TensorId tensor; ///< An operator's first output.
        QString title;
        QString subtitle;
        std::optional<LayerId> layer;   ///< What a click selects.
        std::optional<TensorId> beyond; ///< Of a port: an output of the operator on its far side.
    };
    struct Arrow {
        size_t from;
        size_t to;
        TensorId tensor;
        std::optional<LayerId> layer;
        bool bypasses = false; ///< Under compute placement, its reader gets the tensor unrounded.
    };

    /// Lays it out, which takes a while.
    GraphScene(std::shared_ptr<const OperatorGraph> operators, OperatorGraph::Excerpt part, const Graph& layers,
               const QFont& font);

    /// Its label, or else the box that it comes from.
    std::optional<size_t> boxOf(TensorId tensor) const;

    std::shared_ptr<const OperatorGraph> graph;
    OperatorGraph::Excerpt excerpt;
    std::vector<Box> boxes;
    std::vector<Arrow> arrows;
    GraphLayout layout;

private:
    void addTensor(TensorId id, const Graph& layers);
    std::optional<size_t> boxOf(std::optional<OperatorId> id) const;
    QString nameWithinBlock(TensorId tensor) const;
};

/// For all but an operator's type.
QFont smallGraphFont(QFont font);

} // namespace calibscope::ui
