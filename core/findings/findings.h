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
};

/// One cause, in all the layers that show it.
struct Finding {
    std::vector<Sighting> sightings; ///< The worst first. There is at least one.
    std::string message;

    const Observation& worst() const { return sightings.front().observation; }
    /// Those in which it is as serious as in the worst. A remedy applies to these.
    std::vector<LayerId> worstLayers() const;
};

struct MeasuredLayer {
    LayerId layer;
    std::string name;
    Scheme scheme;
    double harm; ///< The error of the model's output when only this layer is quantized.
};

/// The one diagnosis that compares layers.
void findHarmfulLayers(std::span<const MeasuredLayer> layers, const Fallback& fallback,
                       std::vector<Sighting>& found);

/// The most serious first.
std::vector<Finding> conclude(std::vector<Sighting> sightings);

std::string_view nameOf(Severity severity);

} // namespace calibscope
