#pragma once

namespace poplar {

// Whether each replica gets its own data from the host, or all get the same.
enum class ReplicatedStreamMode { REPLICATE, BROADCAST };

} // namespace poplar
