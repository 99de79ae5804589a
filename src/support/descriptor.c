#include "src/support/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static int copy_above_standard(int descriptor) {
    return fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

int descriptor_raise(int descriptor) {
    if (descriptor < 0 || descriptor > STDERR_FILENO)
        return descriptor;
    int raised = copy_above_standard(descriptor);
    int cause = errno;
    close(descriptor);
    errno = cause;
    return raised;
}

FILE *stream_raise(FILE *stream, const char *mode) {
    if (!stream || fileno(stream) > STDERR_FILENO)
        return stream;
    int descriptor = copy_above_standard(fileno(stream));
    FILE *raised = descriptor < 0 ? NULL : fdopen(descriptor, mode);
    int cause = errno;
    if (descriptor >= 0 && !raised)
        close(descriptor);
    fclose(stream);
    errno = cause;
    return raised;
}
