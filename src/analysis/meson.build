library_sources += files(
  'analysis.c',
  'diff.c',
  'export.c',
  'export_csv.c',
  'export_perfetto.c',
  'page.c',
  'report.c',
  'report_json.c',
  'report_text.c',
  'sweep.c',
  'sweep_output.c',
  'table.c',
  'timeline.c',
)

# The scripts are joined in this order.
library_sources += custom_target(
  input: files(
    'page/head.html',
    'page/body.html',
    'page/style.css',
    'page/data.js',
    'page/canvas.js',
    'page/explore.js',
    'page/timeline.js',
    'page/charts.js',
    'page/traffic.js',
    'page/roofline.js',
    'page/tables.js',
    'page/tile.js',
    'page/main.js',
  ),
  output: 'page_files.c',
  command: [embed, 'trace_page_files', '@OUTPUT@', '@INPUT@'],
)
