/* The commands that show, save and change values. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tools/ipusim/debug_request.h"

static bool is_register(const char *word) { return word[0] == '$' && !strpbrk(word, "+-*/<>=!&|"); }

static bool is_dtype(const char *word) {
    uint64_t bits;
    uint32_t bytes;
    return ipusim_debugger_parse_value(word, "0", &bits, &bytes, NULL) == IPUSIM_OK;
}

/* Takes "on TILES" from the end of the words, and gives the end of the rest. */
static char *const *take_tiles(char *const *words, ipusim_view *view) {
    char *const *end = words;
    while (*end)
        end++;
    if (end - words < 3 || strcmp(end[-2], "on") != 0)
        return end;
    view->tiles = end[-1];
    return end - 2;
}

/* LOCATION [DTYPE] [COUNT] [on TILES] */
static bool parse_elements(const struct request *request, char *const *word, ipusim_view *view) {
    uint64_t count = 0;
    *view = session_view(request->session, *word);
    char *const *end = take_tiles(word++, view);
    if (word < end && (**word < '0' || **word > '9'))
        view->dtype = *word++;
    if (word < end && !parse_count(*word++, UINT32_MAX, &count))
        return false;
    view->count = (uint32_t)count;
    return word == end || complain_of_usage(request->command);
}

static bool show(struct request *request, const ipusim_view *view, int32_t form) {
    ipusim_text *text = NULL;
    ipusim_status status =
        ipusim_debugger_show(request->session->debugger, view, form, &text, &request->error);
    cli_print(text);
    return succeeded(request, status);
}

bool run_examine(struct request *request) {
    ipusim_view view;
    return parse_elements(request, request->words, &view) &&
           show(request, &view, IPUSIM_SHOW_MEMORY);
}

static bool names_a_fact(const char *word) {
    return strcmp(word, "$tile") == 0 || strcmp(word, "$worker") == 0 ||
           strcmp(word, "$cycle") == 0;
}

bool run_print(struct request *request) {
    const struct debug_session *session = request->session;
    char **words = request->words;
    ipusim_view view = session_view(session, NULL);
    if (is_register(words[0]) && !words[1] && !names_a_fact(words[0])) {
        ipusim_text *text = NULL;
        ipusim_status status = ipusim_debugger_show_register(
            session->debugger, session->tile, session->context, words[0], &text, &request->error);
        cli_print(text);
        return succeeded(request, status);
    }
    char *const *end = take_tiles(words, &view);
    bool has_count = end == words + 2 && *words[1] >= '0' && *words[1] <= '9';
    if (has_count || (words[1] && is_dtype(words[1]))) {
        if (!parse_elements(request, words, &view))
            return false;
        view.count += !view.count;
        return show(request, &view, IPUSIM_SHOW_MEMORY);
    }
    char *expression = join_words(request, words, end);
    view.what = expression;
    bool ok = expression && show(request, &view, IPUSIM_SHOW_VALUE);
    free(expression);
    return ok;
}

/* The file's name ends with the first word that ends in .npy, so it may hold blanks. */
bool run_dump(struct request *request) {
    char **last = request->words;
    while (last[1] && (strlen(*last) < 4 || strcmp(*last + strlen(*last) - 4, ".npy") != 0))
        last++;
    if (!last[1])
        return complain_of_usage(request->command);
    ipusim_view view;
    ipusim_text *description = NULL;
    char *path = join_words(request, request->words, last + 1);
    bool ok = path && parse_elements(request, last + 1, &view) &&
              succeeded(request, ipusim_debugger_dump(request->session->debugger, &view, path,
                                                      &description, &request->error));
    if (ok)
        printf("wrote %s to %s\n", ipusim_text_data(description), path);
    ipusim_release(description);
    free(path);
    return ok;
}

static const char *dtype_of_literal(const char *value, bool is_wide) {
    if (!strstr(value, "0x") && strpbrk(value, ".eEnN"))
        return "float32";
    return is_wide ? "int64" : "int32";
}

bool run_set(struct request *request) {
    const struct debug_session *session = request->session;
    const char *place = request->words[0];
    char **rest = request->words + 1;
    const char *dtype = rest[1] && strcmp(*rest, "=") != 0 ? *rest++ : NULL;
    rest += rest[1] && strcmp(*rest, "=") == 0;
    if (rest[1])
        return complain_of_usage(request->command);
    ipusim_view view = session_view(session, place);
    uint64_t bits;
    uint32_t bytes, address = 0;
    if (!is_register(place) &&
        !succeeded(request, ipusim_debugger_locate(session->debugger, &view, &address, NULL,
                                                   dtype ? NULL : &dtype, &request->error)))
        return false;
    bool is_wide = is_register(place) && (strchr(place, ':') || strstr(place, "CWEI"));
    if (!succeeded(request,
                   ipusim_debugger_parse_value(dtype ? dtype : dtype_of_literal(*rest, is_wide),
                                               *rest, &bits, &bytes, &request->error)))
        return false;
    if (is_register(place))
        return succeeded(request, ipusim_debugger_write_register(session->debugger, session->tile,
                                                                 session->context, place, bits,
                                                                 &request->error));
    return succeeded(request, ipusim_debugger_write_memory(session->debugger, session->tile,
                                                           address, &bits, bytes, &request->error));
}
