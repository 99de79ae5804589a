#include "src/analysis/svg.h"

#include <string.h>

#include "sim/array.h"
#include "src/trace/text.h"

void put_markup_text(struct buffer *out, const char *text) {
    for (size_t length; *text; text += length ? length : 1) {
        length = utf8_length(text);
        if (!length || (unsigned char)*text < ' ')
            buffer_puts(out, "?");
        else if (strchr("<>&", *text))
            buffer_printf(out, "&#%d;", *text);
        else
            buffer_append(out, text, length);
    }
}

void put_caption(struct buffer *out, int x, int y, const char *style, const char *text) {
    buffer_printf(out, "<text x=\"%d\" y=\"%d\" class=\"%s\">", x, y, style);
    put_markup_text(out, text);
    buffer_puts(out, "</text>\n");
}

void put_box(struct buffer *out, int x, int y, int width, int height, const char *colour) {
    buffer_printf(out, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"%s\"/>\n", x, y,
                  width, height, colour);
}

void svg_begin(struct buffer *out, int title_x, const char *title) {
    buffer_puts(out, "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 980 570\" "
                     "width=\"980\" height=\"570\">\n<style>text{font:13px system-ui,sans-serif;"
                     "fill:#3b4655}.end{text-anchor:end}.middle{text-anchor:middle}"
                     ".title{font-size:18px;font-weight:600;fill:#16202d}</style>\n");
    put_box(out, 0, 0, SVG_WIDTH, SVG_HEIGHT, "#fff");
    put_caption(out, title_x, 30, "title", title);
}

void svg_end(struct buffer *out) { buffer_puts(out, "</svg>\n"); }

double svg_top_of_scale(double largest) {
    static const double steps[] = {1, 2, 4, 6, 8};
    double decade = 1e-12;
    for (;; decade *= 10)
        for (size_t at = 0; at < COUNT_OF(steps); at++)
            if (steps[at] * decade >= largest)
                return steps[at] * decade * (1 + 1e-9); /* or 10 may print as 9.9999 */
}
