// Tile mappings, and the sharing out of intervals.
#include <poputil/TileMapping.hpp>
#include <poputil/Util.hpp>

#include <numeric>

namespace poputil {

using namespace poplar;
using Intervals = std::vector<Interval>;
using Mapping = Graph::TileToTensorMapping;
using std::size_t;

namespace {

size_t divideUp(size_t value, size_t by) { return (value + by - 1) / by; }

size_t lengthOf(const Intervals &intervals) {
    size_t length = 0;
    for (const Interval &interval : intervals)
        length += interval.size();
    return length;
}

// Hands out the elements of a list of intervals from its start.
class Cursor {
  public:
    explicit Cursor(const Intervals &list) : next(list.begin()), remaining(lengthOf(list)) {}
    size_t left() const { return remaining; }

    Intervals take(size_t count) {
        Intervals taken;
        for (remaining -= count; count;) {
            size_t length = std::min(count, next->size() - used);
            if (length)
                taken.emplace_back(next->begin() + used, next->begin() + used + length);
            count -= length;
            used += length;
            if (used == next->size()) {
                ++next;
                used = 0;
            }
        }
        return taken;
    }

  private:
    Intervals::const_iterator next;
    size_t remaining, used = 0;
};

// Whether, at some index of the other dimensions, the entries of this one differ in tile / `group`.
bool isSplit(const Graph &graph, const Tensor &tensor, unsigned dimension, unsigned group) {
    Mapping mapping = graph.getTileMapping(tensor.dimRoll(dimension, tensor.rank() - 1));
    for (size_t first = 0; first < mapping.size(); first += group) {
        Intervals held =
            flattenIntervals({mapping.begin() + first, mapping.begin() + first + group});
        std::sort(held.begin(), held.end());
        mergeAdjacentRegions(held);
        for (const Interval &interval : held)
            if (interval.begin() % tensor.dim(dimension))
                return true;
    }
    return false;
}

Tensor cloneWithTiles(Graph &from, Graph &to, const Tensor &tensor,
                      const DebugContext &debugContext, TensorCloneMethod method,
                      const std::function<size_t(size_t)> &move) {
    Tensor clone = from.clone(tensor, debugContext, method), ordered = clone.flatten();
    from.reorderToSimplify(&ordered, {});
    Mapping before = from.getTileMapping(ordered), after;
    for (size_t tile = 0; tile < before.size(); tile++) {
        if (before[tile].empty())
            continue;
        after.resize(std::max(after.size(), move(tile) + 1));
        after[move(tile)].insert(after[move(tile)].end(), before[tile].begin(), before[tile].end());
    }
    to.setTileMapping(ordered, after);
    return clone;
}

} // namespace

void mergeAdjacentRegions(Intervals &regions) {
    Intervals merged;
    for (const Interval &region : regions) {
        if (!merged.empty() && merged.back().end() == region.begin())
            merged.back() = {merged.back().begin(), region.end()};
        else
            merged.push_back(region);
    }
    regions = std::move(merged);
}

void mergeAdjacentRegions(std::vector<Intervals> &mapping) {
    for (Intervals &regions : mapping)
        mergeAdjacentRegions(regions);
}

Intervals flattenIntervals(const std::vector<Intervals> &lists) {
    Intervals all;
    for (const Intervals &list : lists)
        all.insert(all.end(), list.begin(), list.end());
    return all;
}

size_t intervalSequenceNumElements(const std::vector<Intervals> &lists) {
    return lengthOf(flattenIntervals(lists));
}

Intervals calculateUnshufflingIntervals(const Intervals &intervals) {
    std::map<Interval, size_t> places;
    size_t place = 0;
    for (const Interval &interval : intervals)
        places[interval] = std::exchange(place, place + interval.size());
    Intervals inverse;
    for (const auto &[interval, begin] : places)
        inverse.emplace_back(begin, begin + interval.size());
    return inverse;
}

std::vector<std::vector<Intervals>> splitRegions(const std::vector<Intervals> &regions,
                                                 unsigned grainSize, unsigned maxPartitions,
                                                 unsigned minElementsPerPartition,
                                                 unsigned maxElementsPerPartition,
                                                 unsigned maxElementsPerRegion) {
    if (!grainSize || !maxPartitions ||
        grainSize > std::min(maxElementsPerPartition, maxElementsPerRegion))
        throw poplibs_error(
            "splitRegions needs a partition, and a grain of at least 1 that fits the limits");
    size_t grains = 0;
    for (const Intervals &region : regions)
        grains += divideUp(lengthOf(region), grainSize);
    if (!grains)
        return {};
    size_t leastGrains = std::max<size_t>(1, divideUp(minElementsPerPartition, grainSize));
    size_t parts = std::clamp<size_t>(grains / leastGrains, 1, maxPartitions);
    parts = std::max(divideUp(grains, divideUp(grains, parts)),
                     divideUp(grains, maxElementsPerPartition / grainSize));
    std::vector<std::vector<Intervals>> shares(parts);
    size_t share = 0, dealt = 0;
    for (const Intervals &region : regions)
        for (Cursor cursor(region); cursor.left();) {
            size_t room = (share + 1) * grains / parts - dealt;
            size_t taken = std::min({room, divideUp(cursor.left(), grainSize),
                                     size_t(maxElementsPerRegion / grainSize)});
            shares[share].push_back(cursor.take(std::min(cursor.left(), taken * grainSize)));
            dealt += taken;
            share += taken == room;
        }
    return shares;
}

std::vector<Intervals> splitRegions(const Intervals &regions, unsigned grainSize,
                                    unsigned maxPartitions, unsigned minElementsPerPartition,
                                    unsigned maxElementsPerPartition,
                                    unsigned maxElementsPerRegion) {
    std::vector<Intervals> nested, shares;
    for (const Interval &region : regions)
        nested.push_back({region});
    for (const auto &share : splitRegions(nested, grainSize, maxPartitions, minElementsPerPartition,
                                          maxElementsPerPartition, maxElementsPerRegion))
        shares.push_back(flattenIntervals(share));
    return shares;
}

std::vector<Intervals> splitRegionsBetweenWorkers(const Target &target, const Intervals &regions,
                                                  unsigned grainSize,
                                                  unsigned minElementsPerPartition,
                                                  unsigned maxElementsPerPartition,
                                                  unsigned maxElementsPerRegion) {
    return splitRegions(regions, grainSize, target.getNumWorkerContexts(), minElementsPerPartition,
                        maxElementsPerPartition, maxElementsPerRegion);
}

std::vector<std::vector<Intervals>>
splitRegionsBetweenWorkers(const Target &target, const std::vector<Intervals> &regions,
                           unsigned grainSize, unsigned minElementsPerPartition,
                           unsigned maxElementsPerPartition, unsigned maxElementsPerRegion) {
    return splitRegions(regions, grainSize, target.getNumWorkerContexts(), minElementsPerPartition,
                        maxElementsPerPartition, maxElementsPerRegion);
}

std::vector<int> balancedPartition(int total, int parts) {
    std::vector<int> sizes(std::max(std::min(total, parts), 0));
    for (int i = 0; i < std::min(total, parts); i++)
        sizes[i] = total / parts + (i < total % parts);
    return sizes;
}

unsigned transformTileIndex(unsigned tile, unsigned numTiles, unsigned offset, bool ascending) {
    unsigned mirrored = ascending ? tile : numTiles - tile;
    return (mirrored + numTiles - offset % numTiles) % numTiles;
}

unsigned invTransformTileIndex(unsigned tile, unsigned numTiles, unsigned offset, bool ascending) {
    unsigned moved = (tile + offset % numTiles) % numTiles;
    return ascending ? moved : (numTiles - moved) % numTiles;
}

Mapping calcLinearTileMapping(const Target &target, std::vector<size_t> shape,
                              unsigned minElementsPerTile, unsigned grainSize, unsigned offset,
                              bool ascendingOrder) {
    size_t elements = std::accumulate(shape.begin(), shape.end(), size_t(1), std::multiplies<>());
    unsigned tiles = target.getNumTiles();
    Mapping shares = splitRegions(Intervals{{0, elements}}, grainSize, tiles, minElementsPerTile);
    if (!offset && ascendingOrder)
        return shares;
    Mapping moved(tiles);
    for (unsigned i = 0; i < shares.size(); i++)
        moved[invTransformTileIndex(i, tiles, offset, ascendingOrder)] = shares[i];
    return moved;
}

Mapping calcLinearTileMapping(const Target &target, std::vector<size_t> shape, Type type,
                              unsigned offset, bool ascendingOrder) {
    const size_t leastBytes = 128;
    return calcLinearTileMapping(target, std::move(shape),
                                 static_cast<unsigned>(leastBytes / target.getTypeSize(type)),
                                 target.getVectorWidth(type), offset, ascendingOrder);
}

Mapping calcLinearTileMapping(const Graph &graph, std::vector<size_t> shape,
                              unsigned minElementsPerTile, unsigned grainSize, unsigned offset,
                              bool ascendingOrder) {
    return calcLinearTileMapping(graph.getTarget(), std::move(shape), minElementsPerTile, grainSize,
                                 offset, ascendingOrder);
}

Mapping calcLinearTileMapping(const Graph &graph, const Tensor &tensor, unsigned offset,
                              bool ascendingOrder) {
    return calcLinearTileMapping(graph.getTarget(), tensor.shape(), tensor.elementType(), offset,
                                 ascendingOrder);
}

std::pair<Mapping, unsigned>
calcLinearTileMappingAndNewOffset(const Graph &graph, const Tensor &tensor, unsigned offset) {
    size_t used = calcLinearTileMapping(graph, tensor).size();
    return {calcLinearTileMapping(graph, tensor, offset),
            static_cast<unsigned>((offset + used) % graph.getTarget().getNumTiles())};
}

void mapTensorLinearly(Graph &graph, const Tensor &tensor) {
    mapTensorLinearlyWithOffset(graph, tensor);
}

void mapTensorLinearly(Graph &graph, const Tensor &tensor, unsigned minElementsPerTile,
                       unsigned grainSize) {
    mapTensorLinearlyWithOffset(graph, tensor, minElementsPerTile, grainSize, 0);
}

void mapTensorLinearlyWithOffset(Graph &graph, const Tensor &tensor, unsigned offset,
                                 bool ascendingOrder) {
    graph.setTileMapping(tensor, calcLinearTileMapping(graph, tensor, offset, ascendingOrder));
}

void mapTensorLinearlyWithOffset(Graph &graph, const Tensor &tensor, unsigned minElementsPerTile,
                                 unsigned grainSize, unsigned offset, bool ascendingOrder) {
    graph.setTileMapping(tensor, calcLinearTileMapping(graph, tensor.shape(), minElementsPerTile,
                                                       grainSize, offset, ascendingOrder));
}

size_t chooseMappingOffset(size_t numTiles, const std::vector<size_t> &shape, size_t seed) {
    const size_t largePrime = 1099511628211;
    for (size_t size : shape)
        seed = (seed ^ size) * largePrime;
    return seed % numTiles;
}

unsigned getTileImbalance(const Mapping &mapping, unsigned minElementsPerTile, unsigned grainSize) {
    size_t most = 0;
    for (const Intervals &held : mapping)
        most = std::max(most, lengthOf(held));
    size_t even = most ? divideUp(intervalSequenceNumElements(mapping), mapping.size()) : 0;
    even = std::max<size_t>({even, minElementsPerTile, grainSize});
    return static_cast<unsigned>(most - std::min(most, even));
}

unsigned getTileImbalance(const Graph &graph, const Tensor &tensor, unsigned minElementsPerTile,
                          unsigned grainSize) {
    return getTileImbalance(graph.getTileMapping(tensor), minElementsPerTile, grainSize);
}

bool dimIsSplitOverTiles(const Graph &graph, const Tensor &tensor, unsigned dimension) {
    return isSplit(graph, tensor, dimension, 1);
}

bool dimIsSplitOverIPUs(const Graph &graph, const Tensor &tensor, unsigned dimension) {
    return isSplit(graph, tensor, dimension, graph.getTarget().getTilesPerIPU());
}

Tensor cloneToIpu(Graph &graph, const Tensor &tensor, unsigned ipu,
                  const DebugContext &debugContext, TensorCloneMethod method) {
    if (ipu >= graph.getTarget().getNumIPUs())
        throw poplibs_error("the graph has no IPU " + std::to_string(ipu));
    size_t perIpu = graph.getTarget().getTilesPerIPU();
    return cloneWithTiles(graph, graph, tensor, debugContext, method,
                          [&](size_t tile) { return ipu * perIpu + tile % perIpu; });
}

Tensor cloneToGraph(Graph &from, Graph &to, const Tensor &tensor, const DebugContext &debugContext,
                    TensorCloneMethod method) {
    return cloneWithTiles(from, to, tensor, debugContext, method, [](size_t tile) { return tile; });
}

Tensor createIpuCopy(Graph &graph, const Tensor &tensor, unsigned ipu, Tensor &copyFrom,
                     Tensor &copyTo, const DebugContext &debugContext, TensorCloneMethod method) {
    Tensor clone = cloneToIpu(graph, tensor, ipu, debugContext, method);
    copyFrom = tensor.flatten();
    copyTo = clone.flatten();
    if (clone.containsAliases()) {
        Intervals distinct = flattenIntervals(
            graph.getSortedContiguousRegions(copyTo, {{0, clone.numElements()}}, true));
        copyFrom = concat(copyFrom.slices(distinct));
        copyTo = concat(copyTo.slices(distinct));
    }
    return clone;
}

Tensor copyToIpu(Graph &graph, const Tensor &tensor, program::Sequence &program, unsigned ipu,
                 const DebugContext &debugContext, TensorCloneMethod method) {
    Tensor from, to, clone = createIpuCopy(graph, tensor, ipu, from, to, debugContext, method);
    program.add(program::Copy(from, to, false, debugContext));
    return clone;
}

Tensor createBroadcastOperand(Graph &graph, const Tensor &fullTensor, const Type &type,
                              unsigned dimension, bool ditherMapping,
                              const DebugContext &debugContext) {
    Tensor operand = graph.addVariable(type, {fullTensor.dim(dimension)}, debugContext);
    size_t offset = ditherMapping
                        ? chooseMappingOffset(graph.getTarget().getNumTiles(), fullTensor.shape())
                        : 0;
    mapTensorLinearlyWithOffset(graph, operand, static_cast<unsigned>(offset));
    return operand;
}

} // namespace poputil
