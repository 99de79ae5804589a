library_sources += files(
  'deliveries.c',
  'overwrite.c',
  'plan.c',
  'row.c',
  'schedule.c',
  'sort.c',
  'strategy.c',
  'timeline.c',
)
