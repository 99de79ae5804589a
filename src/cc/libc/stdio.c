/* A tile's streams. Standard output and standard error both go to the host, with no buffer.
 * Standard input is empty, and there are no files. */
#include <errno.h>
#include <stdio.h>

#include "format.h"

#define WITH_ARGUMENTS(call)                                                                       \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    int count = call;                                                                              \
    va_end(arguments);                                                                             \
    return count

int vprintf(const char *format, va_list arguments) {
    struct sink sink = {.is_host = true};
    __format(&sink, format, arguments);
    return (int)sink.count;
}

int vsnprintf(char *text, size_t size, const char *format, va_list arguments) {
    struct sink sink = {.text = text, .room = size ? size - 1 : 0};
    __format(&sink, format, arguments);
    if (size)
        text[sink.count < sink.room ? sink.count : sink.room] = '\0';
    return (int)sink.count;
}

int vsprintf(char *text, const char *format, va_list arguments) {
    return vsnprintf(text, SIZE_MAX, format, arguments);
}

int vfprintf(FILE *stream, const char *format, va_list arguments) {
    return stream ? vprintf(format, arguments) : EOF;
}

int printf(const char *format, ...) { WITH_ARGUMENTS(vprintf(format, arguments)); }

int fprintf(FILE *stream, const char *format, ...) {
    WITH_ARGUMENTS(vfprintf(stream, format, arguments));
}

int sprintf(char *text, const char *format, ...) {
    WITH_ARGUMENTS(vsprintf(text, format, arguments));
}

int snprintf(char *text, size_t size, const char *format, ...) {
    WITH_ARGUMENTS(vsnprintf(text, size, format, arguments));
}

int(putchar)(int character) {
    send_to_host(character);
    return (unsigned char)character;
}

int fputc(int character, FILE *stream) { return stream ? (putchar)(character) : EOF; }
int(putc)(int character, FILE *stream) { return fputc(character, stream); }

static void send_text(const char *text) {
    for (; *text; text++)
        send_to_host(*text);
}

int fputs(const char *text, FILE *stream) {
    if (!stream)
        return EOF;
    send_text(text);
    return 1;
}

int puts(const char *text) {
    send_text(text);
    return (putchar)('\n');
}

size_t fwrite(const void *data, size_t size, size_t count, FILE *stream) {
    for (size_t at = 0; stream && at < size * count; at++)
        send_to_host(((const char *)data)[at]);
    return stream && size ? count : 0;
}

char *strerror(int number);

void perror(const char *title) {
    if (title && *title) {
        send_text(title);
        send_text(": ");
    }
    puts(strerror(errno));
}

FILE *fopen(const char *, const char *) {
    errno = ENOSYS;
    return NULL;
}

int fclose(FILE *) { return 0; }
int fflush(FILE *) { return 0; }
int setvbuf(FILE *, char *, int, size_t) { return 0; }
void setbuf(FILE *, char *) {}

/* Newlib's sscanf names these, but reads only its string. */
int __seofread(struct _reent *, void *, char *, int) { return 0; }
int __submore(struct _reent *, FILE *) { return EOF; }
int iswspace(unsigned character) { return character == ' ' || character - '\t' <= '\r' - '\t'; }

int(getchar)(void) { return EOF; }
int(getc)(FILE *) { return EOF; }
int fgetc(FILE *) { return EOF; }
char *fgets(char *, int, FILE *) { return NULL; }
size_t fread(void *, size_t, size_t, FILE *) { return 0; }
int scanf(const char *, ...) { return EOF; }
int fscanf(FILE *, const char *, ...) { return EOF; }
