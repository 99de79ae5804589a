/* What the plots of a sweep are drawn with. */
#pragma once

#include "src/support/buffer.h"

enum { SVG_WIDTH = 980, SVG_HEIGHT = 570 };

void svg_begin(struct buffer *out, int title_x, const char *title);
void svg_end(struct buffer *out);

void put_markup_text(struct buffer *out, const char *text);
/* The style is "", "middle" or "end". */
void put_caption(struct buffer *out, int x, int y, const char *style, const char *text);
void put_box(struct buffer *out, int x, int y, int width, int height, const char *colour);

/* A round number, at least this one. */
double svg_top_of_scale(double largest);
