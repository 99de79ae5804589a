/* Numbers and names as text, fast and whatever the locale. */
#pragma once

#include "src/support/figures.h"

void put_number(struct buffer *out, uint64_t value);

/* Writes `before`, such as `,"start":`, and then the value. */
void put_labelled(struct buffer *out, const char *before, uint64_t value);

/* A JSON array. */
void put_numbers(struct buffer *out, const uint64_t *values, size_t count);

/* A JSON string, safe inside an HTML script. Bytes that are not UTF-8 become U+FFFD. */
void put_json_string(struct buffer *out, const char *text);

/* A CSV field that no spreadsheet takes for a formula. */
void put_csv_text(struct buffer *out, const char *text);

/* A comma, unless the list or object has just been opened. */
void put_separator(struct buffer *out);

/* The length of the UTF-8 character at `text`, or 0 if it is malformed. */
size_t utf8_length(const char *text);

struct figure figure_change(int64_t value);                  /* +1,472 */
struct figure figure_decimal(double value, unsigned places); /* 1,472.50 */
struct figure figure_percent(double share);                  /* 12.5% */
struct figure figure_bytes(uint64_t bytes);                  /* 624.0 KiB */

static inline double ratio(double part, double whole) { return whole > 0 ? part / whole : 0; }
