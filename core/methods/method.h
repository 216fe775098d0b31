// A calibration method: from what is known of a layer to a clipping range and its scale.
#pragma once

#include "core/base/error.h"
#include "core/methods/options.h"
#include "core/quant/dynamic_quantizer.h"
#include "core/quant/factors.h"
#include "core/quant/recipe.h"
#include "core/summary/distribution.h"
#include "core/summary/exact_counts.h"

#include <filesystem>

namespace calibscope {

/// The layer has at least one finite value.
struct MethodInput {
    const LayerInfo& layer;
    const Summary& summary;
    const Distribution& distribution;
    const Scheme& scheme;
    const Options& options;
    const ExactCounts& exactCounts; ///< Empty while the method is asked for its request.
    std::stop_token stop;
};

/// What a KL search minimised, at each threshold that it tried.
struct Divergences {
    std::vector<double> thresholds;
    std::vector<double> values;

    void add(double threshold, double value)
    {
        thresholds.push_back(threshold);
        values.push_back(value);
    }
};

/// One scale for each channel or block.
struct RegionScales {
    Granularity granularity;
    std::vector<Range> ranges;
    std::vector<Quantizer> quantizers;
};

struct Proposal {
    Range range;         ///< With `regions`: the span of all their ranges.
    Quantizer quantizer; ///< With `regions`: that of the widest range.
    std::vector<std::string> notes;
    std::shared_ptr<const RegionScales> regions;
    Divergences divergences;
    std::optional<int> index; ///< The bin that a toolkit's search ended on, for comparing with the toolkit.
    std::optional<int> indexLow;
    Factors factors;           ///< Of a file's entry, whose scale is that of the values divided by them.
    RecipeChange statedRecipe; ///< What a file's entry says of weights and bias correction.
    /// Scales computed at run time. Of `quantizer`, only the grid counts then, and `range` for NVFP4 alone.
    std::optional<DynamicQuantizer> dynamic;

    bool hasOneScale() const { return !regions && !dynamic; }
    /// Whether `range` was chosen, by a method or by hand.
    bool hasRange() const { return !dynamic || dynamic->grid.type.family == NumberType::NvFp4; }
    std::span<const Quantizer> quantizers() const
    {
        return regions ? std::span(regions->quantizers) : std::span(&quantizer, 1);
    }
    Granularity granularity() const
    {
        return regions ? regions->granularity : Granularity{.perToken = dynamic && dynamic->blockLength() == 0};
    }
};

/// `asked`, with the type, symmetry and granularity that the proposal really has.
Scheme proposedScheme(const Proposal& proposal, Scheme asked);
/// The same for a file's entry, which does not say whether it was meant to be symmetric.
Scheme importedScheme(const Proposal& entry, Scheme asked);

/// Sums up per-region scales, of which there is at least one.
Proposal proposalFromRegions(RegionScales regions);

/// The scheme is dynamic.
Proposal proposeDynamic(Range range, const Scheme& scheme);

struct Method {
    std::string id;
    std::string source; ///< The toolkit or plugin file that it comes from; empty for our own.
    std::string description;
    std::vector<OptionSpec> options;

    /// Optional. Adds what `choose` needs of the second pass.
    std::function<void(const MethodInput&, ExactCountRequest&)> request;
    std::function<Proposal(const MethodInput&)> choose;
    /// In place of `choose`, for a min-max method. These can serve per channel and per block too.
    std::function<Proposal(Range, const Scheme&, const Options&)> fromRange;
    /// A custom method looks after granularity itself.
    bool isCustom = false;
    /// It fills `Proposal::divergences`.
    bool hasCurve = false;
    /// Without it, the method only repeats another, so it is compared only where the dump has some.
    bool usesImportance = false;
    std::filesystem::path pluginFile;
};

} // namespace calibscope
