// Stands in for Graphcore's analysis library, with an engine's memory and cycles. Everything finer
// is in ipusim's traces.
#pragma once

#include <poplar/Engine.hpp>

namespace pva {

// A size with and without the gaps between allocations, which are not told apart here.
struct Size {
    std::uint64_t bytes;
    std::uint64_t includingGaps() const { return bytes; }
    std::uint64_t excludingGaps() const { return bytes; }
};

struct TileMemory {
    Size size;
    Size total() const { return size; }
};

struct Tile {
    unsigned id;
    TileMemory used;
    unsigned tileId() const { return id; }
    TileMemory memory() const { return used; }
};

struct Target {
    poplar::Target target;
    unsigned numIPUs() const { return target.getNumIPUs(); }
    unsigned numTiles() const { return target.getNumTiles(); }
    unsigned tilesPerIpu() const { return target.getTilesPerIPU(); }
    std::uint64_t bytesPerTile() const { return target.getBytesPerTile(); }
    std::uint64_t totalMemory() const { return target.getMemoryBytes(); }
    double clockFrequency() const { return target.getTileClockFrequency(); }
};

struct CompilationReport {
    poplar::core::Figures figures;
    Target target() const { return {figures.target}; }
    std::vector<Tile> tiles() const {
        std::vector<Tile> all;
        for (std::uint64_t bytes : figures.tileBytes)
            all.push_back({static_cast<unsigned>(all.size()), {{bytes}}});
        return all;
    }
};

// Summed over tiles.
struct TileCycleTotals {
    poplar::core::Figures figures;
    std::uint64_t compute() const { return figures.computeCycles; }
    std::uint64_t doExchange() const { return figures.exchangeCycles; }
    std::uint64_t sync() const { return figures.syncCycles; }
    std::uint64_t total() const { return compute() + doExchange() + sync(); }
};

struct ExecutionReport {
    poplar::core::Figures figures;
    TileCycleTotals totalCycles() const { return {figures}; }
};

class Report {
  public:
    explicit Report(poplar::core::Figures measured) : figures(std::move(measured)) {}
    CompilationReport compilation() const { return {figures}; }
    ExecutionReport execution() const { return {figures}; }

  private:
    poplar::core::Figures figures;
};

inline Report openReport(const std::string &) {
    poplar::core::unsupported("pva::openReport: use Engine::getReport, or `ipusim report`");
}

} // namespace pva
