// Mappings that follow from how elements are used or repeated.
#include <poputil/TileMapping.hpp>
#include <poputil/Util.hpp>

namespace poputil {

using namespace poplar;
using std::size_t;

namespace {

struct UsedStretch {
    Interval elements;
    std::vector<unsigned> tiles;
};

// Cuts a variable wherever its set of users changes, and leaves out what has none.
std::vector<UsedStretch> usedStretches(const Graph::TileToTensorMapping &uses) {
    std::map<size_t, std::vector<std::pair<unsigned, int>>> changes;
    for (unsigned tile = 0; tile < uses.size(); tile++)
        for (const Interval &used : uses[tile]) {
            changes[used.begin()].emplace_back(tile, 1);
            changes[used.end()].emplace_back(tile, -1);
        }
    std::vector<UsedStretch> stretches;
    std::map<unsigned, int> open;
    size_t begin = 0;
    for (const auto &[place, here] : changes) {
        if (!open.empty())
            stretches.push_back({{begin, place}, {}});
        for (const auto &user : open)
            stretches.back().tiles.push_back(user.first);
        for (auto [tile, change] : here)
            if (!(open[tile] += change))
                open.erase(tile);
        begin = place;
    }
    return stretches;
}

void extendOverGaps(std::vector<UsedStretch> &stretches, size_t elements) {
    for (size_t i = 0; i < stretches.size(); i++)
        stretches[i].elements = {i ? stretches[i].elements.begin() : 0,
                                 i + 1 < stretches.size() ? stretches[i + 1].elements.begin()
                                                          : elements};
}

} // namespace

void TensorUseTracker::add(const Graph &graph, unsigned tile, const Tensor &tensor) {
    if (tile >= tileCount)
        throw poplibs_error("the tracker has no tile " + std::to_string(tile));
    for (const VariableInterval &region : tensor.getVarRegions()) {
        if (graph.isConstant(region.var))
            continue;
        uses[region.var].resize(tileCount);
        uses[region.var][tile].push_back(region.interval);
    }
}

void TensorUseTracker::add(const TensorUseTracker &other) {
    if (other.tileCount != tileCount)
        throw poplibs_error("the two trackers have different numbers of tiles");
    for (const auto &[variable, added] : decltype(uses)(other.uses)) {
        Graph::TileToTensorMapping &own = uses[variable];
        own.resize(tileCount);
        for (unsigned tile = 0; tile < tileCount; tile++)
            own[tile].insert(own[tile].end(), added[tile].begin(), added[tile].end());
    }
}

void TensorUseTracker::resolve(const Graph &graph, unsigned grainSize, unsigned minElementsPerTile,
                               bool extendPartialUsage, MappingMethod) {
    auto turnOf = [&](unsigned tile) {
        return invTransformTileIndex(tile, tileCount, firstTile, ascends);
    };
    for (auto &[variable, mapping] : uses) {
        std::vector<UsedStretch> stretches = usedStretches(mapping);
        if (extendPartialUsage)
            extendOverGaps(stretches, graph.getVariable(variable).numElements());
        std::map<std::vector<unsigned>, std::vector<Interval>> byUsers;
        for (UsedStretch &stretch : stretches) {
            std::sort(stretch.tiles.begin(), stretch.tiles.end(),
                      [&](unsigned a, unsigned b) { return turnOf(a) < turnOf(b); });
            byUsers[stretch.tiles].push_back(stretch.elements);
        }
        mapping.assign(tileCount, {});
        for (auto &[tiles, regions] : byUsers) {
            mergeAdjacentRegions(regions);
            auto tile = tiles.begin();
            for (const std::vector<Interval> &share : splitRegions(
                     regions, grainSize, static_cast<unsigned>(tiles.size()), minElementsPerTile)) {
                std::vector<Interval> &held = mapping[*tile++];
                held.insert(held.end(), share.begin(), share.end());
            }
        }
    }
}

void TensorUseTracker::mapTensorsByUse(Graph &graph, unsigned grainSize,
                                       unsigned minElementsPerTile, bool extendPartialUsage,
                                       MappingMethod method) {
    resolve(graph, grainSize, minElementsPerTile, extendPartialUsage, method);
    for (const auto &[variable, mapping] : uses) {
        Tensor flat = graph.getVariable(variable).flatten();
        for (unsigned tile = 0; tile < tileCount; tile++)
            for (const Interval &held : mapping[tile])
                graph.setTileMapping(flat.slice(held), tile);
    }
}

std::pair<Tensor, unsigned> cloneAndExpandAliasing(Graph &graph, const Tensor &tensor,
                                                   unsigned offset,
                                                   const DebugContext &debugContext) {
    Tensor clone = graph.clone(tensor, debugContext);
    if (!tensor.containsAliases())
        return {clone, offset};
    size_t elements = tensor.numElements(), done = 0;
    std::vector<Interval> repeats,
        firsts = flattenIntervals(graph.getSortedContiguousRegions(tensor, {{0, elements}}, true));
    std::sort(firsts.begin(), firsts.end());
    firsts.emplace_back(elements, elements);
    for (const Interval &first : firsts) {
        if (done < first.begin())
            repeats.emplace_back(done, first.begin());
        done = first.end();
    }
    Tensor repeated = concat(clone.flatten().slices(repeats));
    auto [mapping, next] = calcLinearTileMappingAndNewOffset(graph, repeated, offset);
    graph.setTileMapping(repeated, mapping);
    return {clone, next};
}

} // namespace poputil
