// Intervals and how to share them out, indices, and copies of tensors.
#pragma once

#include <poplar/MetadataCreation.hpp>
#include <poputil/DebugInfo.hpp>
#include <poputil/exceptions.hpp>

namespace poputil {

void mergeAdjacentRegions(std::vector<poplar::Interval> &regions);
void mergeAdjacentRegions(std::vector<std::vector<poplar::Interval>> &mapping);
std::vector<poplar::Interval>
flattenIntervals(const std::vector<std::vector<poplar::Interval>> &lists);
std::size_t intervalSequenceNumElements(const std::vector<std::vector<poplar::Interval>> &lists);
// The slices that undo concat(tensor.slices(intervals)).
std::vector<poplar::Interval>
calculateUnshufflingIntervals(const std::vector<poplar::Interval> &intervals);

// Shares the regions out evenly, in whole grains. There are more than `maxPartitions` shares only
// if `maxElementsPerPartition` demands it. In the nested forms a region is a list of intervals.
std::vector<std::vector<poplar::Interval>>
splitRegions(const std::vector<poplar::Interval> &regions, unsigned grainSize,
             unsigned maxPartitions, unsigned minElementsPerPartition = 0,
             unsigned maxElementsPerPartition = UINT_MAX, unsigned maxElementsPerRegion = UINT_MAX);
std::vector<std::vector<std::vector<poplar::Interval>>>
splitRegions(const std::vector<std::vector<poplar::Interval>> &regions, unsigned grainSize,
             unsigned maxPartitions, unsigned minElementsPerPartition = 0,
             unsigned maxElementsPerPartition = UINT_MAX, unsigned maxElementsPerRegion = UINT_MAX);
std::vector<std::vector<poplar::Interval>> splitRegionsBetweenWorkers(
    const poplar::Target &target, const std::vector<poplar::Interval> &regions, unsigned grainSize,
    unsigned minElementsPerPartition = 0, unsigned maxElementsPerPartition = UINT_MAX,
    unsigned maxElementsPerRegion = UINT_MAX);
std::vector<std::vector<std::vector<poplar::Interval>>> splitRegionsBetweenWorkers(
    const poplar::Target &target, const std::vector<std::vector<poplar::Interval>> &regions,
    unsigned grainSize, unsigned minElementsPerPartition = 0,
    unsigned maxElementsPerPartition = UINT_MAX, unsigned maxElementsPerRegion = UINT_MAX);
// The sizes of `parts` shares of `total`, the larger first.
std::vector<int> balancedPartition(int total, int parts);

template <class T> std::vector<T> unflattenIndex(const std::vector<T> &shape, std::size_t index) {
    std::vector<T> place = shape;
    for (auto entry = place.rbegin(); entry != place.rend(); ++entry) {
        std::size_t size = static_cast<std::size_t>(*entry);
        *entry = static_cast<T>(index % size);
        index /= size;
    }
    return place;
}

template <class T>
std::size_t flattenIndex(const std::vector<T> &shape, const std::vector<T> &place) {
    std::size_t index = 0, stride = 1;
    for (std::size_t i = shape.size(); i-- > 0; stride *= static_cast<std::size_t>(shape[i]))
        index += stride * static_cast<std::size_t>(place.at(i));
    return index;
}

// A clone that the program fills.
poplar::Tensor duplicate(
    poplar::Graph &graph, const poplar::Tensor &tensor, poplar::program::Sequence &program,
    const poplar::DebugContext &debugContext = {},
    poplar::TensorCloneMethod method = poplar::TensorCloneMethod::PRESERVE_ORDER_UNLESS_ALIASES);
// The result has a new first dimension.
poplar::Tensor
cloneN(poplar::Graph &graph, const poplar::Tensor &tensor, unsigned copies,
       const poplar::DebugContext &debugContext = {},
       poplar::TensorCloneMethod method = poplar::TensorCloneMethod::PRESERVE_ORDER_UNLESS_ALIASES);

// From {a, b} to {a / f0, b / f1, f0, f1}, and back.
poplar::Tensor factorDims(const poplar::Tensor &tensor, const std::vector<std::size_t> &factors,
                          unsigned startDim = 0);
poplar::Tensor unfactorDims(const poplar::Tensor &tensor, unsigned numDims, unsigned startDim = 0);

inline double castToDeviceHalfValue(const poplar::Target &, double value) {
    return poplar::IeeeHalf(value);
}

// Whether a cast between HALF and FLOAT changes the value by at most this fraction of it.
bool checkAccuracyWhenCast(const poplar::Target &target, double input, poplar::Type inputType,
                           poplar::Type outputType, double tolerance);

using poplar::createConstantMetadataTensor;
using poplar::createVariableMetadataTensor;

} // namespace poputil
