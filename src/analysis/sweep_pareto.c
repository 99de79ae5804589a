/* Which points of a sweep no other beats, and the plot of time against energy and against area. */
#include "src/analysis/svg.h"
#include "src/analysis/sweep.h"
#include "src/support/file.h"
#include "src/trace/text.h"

enum {
    PANEL_WIDTH = 370,
    PANEL_PITCH = 480,
    PANEL_LEFT = 90,
    PANEL_TOP = 70,
    PANEL_HEIGHT = 270,
    KEY_TOP = 415,
    KEY_PITCH = 18,
    KEY_ROWS = 8,
    GRID_LINES = 4
};

enum measure { ENERGY = 1, AREA = 2 };

static const char front_colour[] = "#2f74d0", other_colour[] = "#b8c0cc";

static double amount_of(const struct sweep_point *point, enum measure measure) {
    return measure == ENERGY ? point->joules : point->mm2;
}

/* In time, and in the measures whose bits are set. */
static bool beats(const struct sweep_point *a, const struct sweep_point *b, unsigned measures) {
    bool is_better = sweep_seconds(a) < sweep_seconds(b);
    if (sweep_seconds(a) > sweep_seconds(b))
        return false;
    for (unsigned measure = ENERGY; measure <= AREA; measure++) {
        if (measures & measure && amount_of(a, measure) > amount_of(b, measure))
            return false;
        is_better |= measures & measure && amount_of(a, measure) < amount_of(b, measure);
    }
    return is_better;
}

static bool is_unbeaten(const struct sweep *sweep, const struct sweep_point *point,
                        unsigned measures) {
    for (size_t other = 0; other < sweep->point_count; other++)
        if (sweep_succeeded(&sweep->points[other]) && beats(&sweep->points[other], point, measures))
            return false;
    return sweep_succeeded(point);
}

void sweep_mark_front(struct sweep *sweep) {
    for (size_t at = 0; at < sweep->point_count; at++)
        sweep->points[at].is_on_front = is_unbeaten(sweep, &sweep->points[at], ENERGY | AREA);
}

struct panel {
    const struct sweep *sweep;
    enum measure measure;
    int left;
    double most_amount, most_seconds;
};

static struct panel panel_for(const struct sweep *sweep, enum measure measure) {
    double amount = 0, seconds = 0;
    for (const struct sweep_point *point = sweep->points;
         point < sweep->points + sweep->point_count; point++) {
        if (sweep_succeeded(point) && amount_of(point, measure) > amount)
            amount = amount_of(point, measure);
        if (sweep_succeeded(point) && sweep_seconds(point) > seconds)
            seconds = sweep_seconds(point);
    }
    return (struct panel){sweep, measure, PANEL_LEFT + (measure == AREA ? PANEL_PITCH : 0),
                          svg_top_of_scale(amount), svg_top_of_scale(seconds)};
}

static int x_of(const struct panel *panel, const struct sweep_point *point) {
    return panel->left + (int)(PANEL_WIDTH * amount_of(point, panel->measure) / panel->most_amount);
}

static int y_of(const struct panel *panel, const struct sweep_point *point) {
    return PANEL_TOP + PANEL_HEIGHT -
           (int)(PANEL_HEIGHT * sweep_seconds(point) / panel->most_seconds);
}

static void put_axes(const struct panel *panel, struct buffer *out) {
    for (int line = 0; line <= GRID_LINES; line++) {
        int x = panel->left + PANEL_WIDTH * line / GRID_LINES;
        int y = PANEL_TOP + PANEL_HEIGHT - PANEL_HEIGHT * line / GRID_LINES;
        double amount = panel->most_amount * line / GRID_LINES;
        struct figure label =
            panel->measure == ENERGY ? figure_si(amount, "J") : figure_decimal(amount, 1);
        put_box(out, panel->left, y, PANEL_WIDTH, 1, "#e3e7ed");
        put_box(out, x, PANEL_TOP, 1, PANEL_HEIGHT, "#e3e7ed");
        put_caption(out, panel->left - 8, y + 4, "end",
                    figure_si(panel->most_seconds * line / GRID_LINES, "s").text);
        put_caption(out, x, PANEL_TOP + PANEL_HEIGHT + 20, "middle", label.text);
    }
    put_caption(out, panel->left, PANEL_TOP - 12, "", "Time on the target");
    put_caption(out, panel->left + PANEL_WIDTH / 2, PANEL_TOP + PANEL_HEIGHT + 42, "middle",
                panel->measure == ENERGY ? "Estimated energy" : "Estimated area, mm2");
}

static void put_point(const struct panel *panel, size_t index, const char *colour,
                      struct buffer *out) {
    const struct sweep_point *point = &panel->sweep->points[index];
    struct buffer name = {0};
    sweep_name_point(panel->sweep, 0, index, &name);
    buffer_printf(out, "<circle cx=\"%d\" cy=\"%d\" r=\"4\" fill=\"%s\"><title>",
                  x_of(panel, point), y_of(panel, point), colour);
    put_markup_text(out, buffer_text(&name));
    buffer_puts(out, "</title></circle>\n");
    buffer_free(&name);
}

static void put_label(const struct panel *panel, size_t index, int row, struct buffer *out) {
    const struct sweep_point *point = &panel->sweep->points[index];
    struct buffer text = {0};
    buffer_printf(&text, "%c", 'A' + row);
    put_caption(out, x_of(panel, point) - 6, y_of(panel, point) + 14, "end", buffer_text(&text));
    buffer_puts(&text, ": ");
    sweep_name_point(panel->sweep, 0, index, &text);
    put_caption(out, panel->left - 60, KEY_TOP + KEY_PITCH * row, "", buffer_text(&text));
    buffer_free(&text);
}

/* The quickest of the unbeaten points that are slower than `previous`, which may be null. */
static const struct sweep_point *next_on_front(const struct panel *panel,
                                               const struct sweep_point *previous) {
    const struct sweep *sweep = panel->sweep;
    const struct sweep_point *next = NULL;
    for (const struct sweep_point *point = sweep->points;
         point < sweep->points + sweep->point_count; point++) {
        double amount = amount_of(point, panel->measure);
        if (sweep_succeeded(point) && (!previous || amount < amount_of(previous, panel->measure)) &&
            (!next || sweep_seconds(point) < sweep_seconds(next) ||
             beats(point, next, panel->measure)))
            next = point;
    }
    return next;
}

static void put_panel(const struct panel *panel, struct buffer *out) {
    const struct sweep *sweep = panel->sweep;
    put_axes(panel, out);
    for (size_t index = 0; index < sweep->point_count; index++)
        if (sweep_succeeded(&sweep->points[index]))
            put_point(panel, index, other_colour, out);
    const struct sweep_point *previous = NULL, *point;
    for (int row = 0; (point = next_on_front(panel, previous)); row++, previous = point) {
        if (previous)
            buffer_printf(out, "<path d=\"M%d %dL%d %d\" stroke=\"%s\" stroke-width=\"2\"/>\n",
                          x_of(panel, previous), y_of(panel, previous), x_of(panel, point),
                          y_of(panel, point), front_colour);
        put_point(panel, (size_t)(point - sweep->points), front_colour, out);
        if (row < KEY_ROWS)
            put_label(panel, (size_t)(point - sweep->points), row, out);
    }
}

void sweep_pareto_plot(const struct sweep *sweep, struct buffer *out) {
    svg_begin(out, PANEL_LEFT, path_basename(sweep->program));
    for (unsigned measure = ENERGY; measure <= AREA; measure++) {
        struct panel panel = panel_for(sweep, measure);
        put_panel(&panel, out);
    }
    svg_end(out);
}
