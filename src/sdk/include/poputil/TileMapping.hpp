// Spreading tensors over tiles, and moving them between IPUs.
#pragma once

#include <poplar/Graph.hpp>
#include <poputil/DebugInfo.hpp>
#include <poputil/exceptions.hpp>

namespace poputil {

// Even shares of whole grains, from the tile `offset` on. Where they are not given, the grain is
// the type's vector width, and a tile gets at least 128 bytes.
poplar::Graph::TileToTensorMapping calcLinearTileMapping(const poplar::Target &target,
                                                         std::vector<std::size_t> shape,
                                                         unsigned minElementsPerTile,
                                                         unsigned grainSize, unsigned offset = 0,
                                                         bool ascendingOrder = true);
poplar::Graph::TileToTensorMapping calcLinearTileMapping(const poplar::Target &target,
                                                         std::vector<std::size_t> shape,
                                                         poplar::Type type, unsigned offset = 0,
                                                         bool ascendingOrder = true);
poplar::Graph::TileToTensorMapping calcLinearTileMapping(const poplar::Graph &graph,
                                                         std::vector<std::size_t> shape,
                                                         unsigned minElementsPerTile,
                                                         unsigned grainSize, unsigned offset = 0,
                                                         bool ascendingOrder = true);
poplar::Graph::TileToTensorMapping calcLinearTileMapping(const poplar::Graph &graph,
                                                         const poplar::Tensor &tensor,
                                                         unsigned offset = 0,
                                                         bool ascendingOrder = true);
std::pair<poplar::Graph::TileToTensorMapping, unsigned>
calcLinearTileMappingAndNewOffset(const poplar::Graph &graph, const poplar::Tensor &tensor,
                                  unsigned offset = 0);

void mapTensorLinearly(poplar::Graph &graph, const poplar::Tensor &tensor);
void mapTensorLinearly(poplar::Graph &graph, const poplar::Tensor &tensor,
                       unsigned minElementsPerTile, unsigned grainSize);
void mapTensorLinearlyWithOffset(poplar::Graph &graph, const poplar::Tensor &tensor,
                                 unsigned offset = 0, bool ascendingOrder = true);
void mapTensorLinearlyWithOffset(poplar::Graph &graph, const poplar::Tensor &tensor,
                                 unsigned minElementsPerTile, unsigned grainSize, unsigned offset,
                                 bool ascendingOrder = true);
std::size_t chooseMappingOffset(std::size_t numTiles, const std::vector<std::size_t> &shape,
                                std::size_t seed = 0);
unsigned transformTileIndex(unsigned tile, unsigned numTiles, unsigned offset, bool ascending);
unsigned invTransformTileIndex(unsigned tile, unsigned numTiles, unsigned offset, bool ascending);

// By how many elements the fullest tile exceeds an even share.
unsigned getTileImbalance(const poplar::Graph::TileToTensorMapping &mapping,
                          unsigned minElementsPerTile = 0, unsigned grainSize = 1);
unsigned getTileImbalance(const poplar::Graph &graph, const poplar::Tensor &tensor,
                          unsigned minElementsPerTile = 0, unsigned grainSize = 1);
bool dimIsSplitOverTiles(const poplar::Graph &graph, const poplar::Tensor &tensor,
                         unsigned dimension);
bool dimIsSplitOverIPUs(const poplar::Graph &graph, const poplar::Tensor &tensor,
                        unsigned dimension);

// Collects which tiles use which elements, so that variables can be put where they are used.
class TensorUseTracker {
  public:
    // Elements only ever go to tiles that use them, so these make no difference.
    enum class MappingMethod { OptimizeHaloRegions, ConstrainMappingToUsedTiles, None };

    // Tiles that share elements are filled in order from `startTile`.
    TensorUseTracker(unsigned numTiles, unsigned startTile = 0, bool ascendingMappingOrder = true)
        : tileCount(numTiles), firstTile(startTile), ascends(ascendingMappingOrder) {}

    void add(const poplar::Graph &graph, unsigned tile, const poplar::Tensor &tensor);
    void add(const TensorUseTracker &other);
    // Leaves one use of each element, by sharing it out among its tiles. With `extendPartialUsage`,
    // the unused elements of a variable go with their neighbours.
    void resolve(const poplar::Graph &graph, unsigned grainSize, unsigned minElementsPerTile,
                 bool extendPartialUsage = false, MappingMethod method = MappingMethod::None);
    void mapTensorsByUse(poplar::Graph &graph, unsigned grainSize, unsigned minElementsPerTile,
                         bool extendPartialUsage = false,
                         MappingMethod method = MappingMethod::None);
    bool empty() const { return uses.empty(); }

  private:
    unsigned tileCount, firstTile;
    bool ascends;
    std::map<poplar::VariableRef, poplar::Graph::TileToTensorMapping> uses;
};

// A clone without aliases. The repeated elements are spread from the tile `offset` on, and the
// second result is the tile after their last.
std::pair<poplar::Tensor, unsigned>
cloneAndExpandAliasing(poplar::Graph &graph, const poplar::Tensor &tensor, unsigned offset = 0,
                       const poplar::DebugContext &debugContext = {});

// Each element goes to the tile of the same number on the other IPU, or in the other graph.
poplar::Tensor cloneToIpu(
    poplar::Graph &graph, const poplar::Tensor &tensor, unsigned ipu,
    const poplar::DebugContext &debugContext = {},
    poplar::TensorCloneMethod method = poplar::TensorCloneMethod::PRESERVE_ORDER_UNLESS_ALIASES);
poplar::Tensor cloneToGraph(
    poplar::Graph &from, poplar::Graph &to, const poplar::Tensor &tensor,
    const poplar::DebugContext &debugContext = {},
    poplar::TensorCloneMethod method = poplar::TensorCloneMethod::PRESERVE_ORDER_UNLESS_ALIASES);
// Also gives the ends of the copy that would fill the clone.
poplar::Tensor createIpuCopy(
    poplar::Graph &graph, const poplar::Tensor &tensor, unsigned ipu, poplar::Tensor &copyFrom,
    poplar::Tensor &copyTo, const poplar::DebugContext &debugContext = {},
    poplar::TensorCloneMethod method = poplar::TensorCloneMethod::PRESERVE_ORDER_AND_ALIASES);
poplar::Tensor copyToIpu(
    poplar::Graph &graph, const poplar::Tensor &tensor, poplar::program::Sequence &program,
    unsigned ipu, const poplar::DebugContext &debugContext = {},
    poplar::TensorCloneMethod method = poplar::TensorCloneMethod::PRESERVE_ORDER_UNLESS_ALIASES);

// A vector with an element for each entry of the dimension.
poplar::Tensor createBroadcastOperand(poplar::Graph &graph, const poplar::Tensor &fullTensor,
                                      const poplar::Type &type, unsigned dimension,
                                      bool ditherMapping = false,
                                      const poplar::DebugContext &debugContext = {});

} // namespace poputil
