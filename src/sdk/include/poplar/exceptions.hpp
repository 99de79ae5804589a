#pragma once

#include <poplar/StringRef.hpp>

#include <stdexcept>

namespace poplar {

enum class RecoveryAction { IPU_RESET, LINK_RESET, PARTITION_RESET, FULL_RESET };

namespace core {
StringRef nameOf(RecoveryAction action);
}
inline std::string toString(RecoveryAction action) { return core::nameOf(action); }
std::ostream &operator<<(std::ostream &out, RecoveryAction action);

struct poplar_error : std::runtime_error {
    explicit poplar_error(StringRef message) : std::runtime_error(core::Text(message).c_str()) {}
    StringRef type = "poplar_error"; // the name of the class
};

#define POPLAR_DEFINE_ERROR(name, base)                                                            \
    struct name : base {                                                                           \
        explicit name(StringRef message) : base(message) { type = #name; }                         \
    }

POPLAR_DEFINE_ERROR(control_program_error, poplar_error);
POPLAR_DEFINE_ERROR(file_load_error, poplar_error);
POPLAR_DEFINE_ERROR(graph_connection_error, poplar_error);
POPLAR_DEFINE_ERROR(graph_cycle_error, poplar_error);
POPLAR_DEFINE_ERROR(graph_object_creation_error, poplar_error);
POPLAR_DEFINE_ERROR(graph_object_load_error, poplar_error);
POPLAR_DEFINE_ERROR(graph_program_compilation_error, poplar_error);
POPLAR_DEFINE_ERROR(graph_recursion_error, poplar_error);
POPLAR_DEFINE_ERROR(graph_replication_error, poplar_error);
POPLAR_DEFINE_ERROR(index_error, poplar_error);
POPLAR_DEFINE_ERROR(invalid_machine_model, poplar_error);
POPLAR_DEFINE_ERROR(invalid_option, poplar_error);
POPLAR_DEFINE_ERROR(invalid_tile_mapping, poplar_error);
POPLAR_DEFINE_ERROR(link_error, poplar_error);
POPLAR_DEFINE_ERROR(memory_elem_constraints_error, poplar_error);
POPLAR_DEFINE_ERROR(missing_graph_profile, poplar_error);
POPLAR_DEFINE_ERROR(missing_perf_estimate, poplar_error);
POPLAR_DEFINE_ERROR(missing_profile_data, poplar_error);
POPLAR_DEFINE_ERROR(no_environment, poplar_error);
POPLAR_DEFINE_ERROR(no_size_specified, poplar_error);
POPLAR_DEFINE_ERROR(overflow_error, poplar_error);
POPLAR_DEFINE_ERROR(parse_error, poplar_error);
POPLAR_DEFINE_ERROR(profiling_disabled, poplar_error);
POPLAR_DEFINE_ERROR(stream_connection_error, poplar_error);
POPLAR_DEFINE_ERROR(stream_memory_allocation_error, poplar_error);
POPLAR_DEFINE_ERROR(symbol_error, poplar_error);
POPLAR_DEFINE_ERROR(tensor_creation_error, poplar_error);
POPLAR_DEFINE_ERROR(tensor_io_state_error, poplar_error);
POPLAR_DEFINE_ERROR(tensor_metadata_error, poplar_error);
POPLAR_DEFINE_ERROR(type_error, poplar_error);
POPLAR_DEFINE_ERROR(unknown_field, poplar_error);
POPLAR_DEFINE_ERROR(unknown_vertex_type, poplar_error);

POPLAR_DEFINE_ERROR(runtime_error, poplar_error);
POPLAR_DEFINE_ERROR(application_runtime_error, runtime_error);
POPLAR_DEFINE_ERROR(system_runtime_error, runtime_error);
POPLAR_DEFINE_ERROR(unknown_runtime_error, system_runtime_error);
POPLAR_DEFINE_ERROR(unrecoverable_runtime_error, system_runtime_error);

#undef POPLAR_DEFINE_ERROR

struct graph_memory_allocation_error : poplar_error {
    explicit graph_memory_allocation_error(StringRef message) : poplar_error(message) {
        type = "graph_memory_allocation_error";
    }
    StringRef profilePath; // empty: the message itself says what fills the tile
};

struct recoverable_runtime_error : system_runtime_error {
    recoverable_runtime_error(RecoveryAction recovery, StringRef message)
        : system_runtime_error(message), action(recovery) {
        type = "recoverable_runtime_error";
    }
    RecoveryAction getRecoveryAction() const { return action; }

  private:
    RecoveryAction action;
};

namespace core {
// Throws a poplar_error that names what this SDK lacks.
[[noreturn]] void unsupported(StringRef what);
} // namespace core

} // namespace poplar
