#pragma once

#include "core/findings/diagnosis.h"

namespace calibscope {

/// Runs every diagnosis on a layer.
Observations observe(const LayerFacts& layer);

/// Only the one that finds faulty inputs, which is cheap and spoils every scale.
Observations observeSamples(const LayerFacts& layer);

struct Sighting {
    LayerId layer;
    std::string layerName;
    Observation observation;
    std::optional<Prediction> predicted; ///< The layer's.
    bool quiet = false;                  ///< The layer hardly matters to the model's output.
};

/// One cause, in all the layers that show it.
struct Finding {
    std::vector<Sighting> sightings; ///< The worst first. There is at least one.
    std::optional<double>
        errorAfter; ///< The model's predicted error once the remedy is applied, if that is known.

    const Observation& worst() const { return sightings.front().observation; }
    /// "Outlier channels".
    std::string_view title() const;
    /// These two are sentences about the worst layer, which do not name it.
    std::string sentence() const;
    std::string advice() const;
    /// Both on one line, with the layer's name.
    std::string message() const;
    /// "Smooth 8 layers", counting `worstLayers`. Empty without a remedy.
    std::string action() const;
    bool isQuiet() const { return sightings.front().quiet; }
    /// Of its layers together, without quiet ones unless all are. Empty if none has a prediction.
    std::optional<Prediction> predicted() const;
    /// Those that matter or, without a prediction, in which it is as serious as in the worst. A remedy applies to
    /// these.
    std::vector<LayerId> worstLayers() const;
    bool isAmongWorst(const Sighting& sighting) const;
};

/// For a layer that cannot be read, or whose method gives nothing to export. `reason` is a sentence.
Observation noScale(std::string_view reason);

struct MeasuredLayer {
    LayerId layer;
    std::string name;
    Scheme scheme;
    double harm; ///< The error of the model's output when only this layer is quantized.
    bool isPredicted = false;
};

/// The one diagnosis that compares layers.
void findHarmfulLayers(std::span<const MeasuredLayer> layers, const Fallback& fallback,
                       std::vector<Sighting>& found);

/// The most serious first. With predictions, faulty inputs and dead layers are followed by the greatest error
/// and then the hints, and what `isQuiet` becomes a hint and comes last.
std::vector<Finding> conclude(std::vector<Sighting> sightings, double leastNotable = 0);

std::string_view nameOf(Severity severity);

} // namespace calibscope
