#include "src/toolchain/source_options.h"

#include "src/support/handle.h"
#include "src/target/target.h"

size_t string_count(const char *const *strings) {
    size_t count = 0;
    while (strings && strings[count])
        count++;
    return count;
}

bool source_options_read(const ipusim_source_options *given, struct sim_target *target,
                         struct assembler_options *options, uint32_t *flags, struct error *error) {
    ipusim_source_options ours;
    if (!options_copy(&ours, sizeof ours, given, error))
        return false;
    const struct sim_target *chosen = ours.target ? target_of(ours.target, error) : NULL;
    if (ours.target ? !chosen : !target_open(NULL, target, error))
        return false;
    if (chosen && !handle_include_files(ours.target, error))
        return false;
    if (chosen)
        *target = *chosen;
    *options =
        (struct assembler_options){.arch = (enum isa_arch)target->arch,
                                   .workers = (unsigned)target->workers,
                                   .include_folders = ours.include_folders,
                                   .include_folder_count = string_count(ours.include_folders),
                                   .defines = ours.defines,
                                   .define_count = string_count(ours.defines),
                                   .compiler_flags = ours.compiler_flags,
                                   .compiler_flag_count = string_count(ours.compiler_flags)};
    *flags = ours.flags;
    return true;
}
