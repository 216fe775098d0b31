#pragma once

#include "core/findings/diagnosis.h"

namespace calibscope {

/// Runs every diagnosis on a layer.
Observations observe(const LayerFacts& layer);

struct Sighting {
    size_t layer;
    std::string layerName;
    Observation observation;
};

/// One cause, in all the layers that show it.
struct Finding {
    std::vector<Sighting> sightings; ///< The worst first. There is at least one.
    std::string message;

    const Observation& worst() const { return sightings.front().observation; }
    /// Those in which it is as serious as in the worst. A remedy applies to these.
    std::vector<std::string> worstLayers() const;
};

/// The most serious first.
std::vector<Finding> conclude(std::vector<Sighting> sightings);

std::string_view nameOf(Severity severity);

} // namespace calibscope
