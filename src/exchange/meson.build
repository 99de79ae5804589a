library_sources += files(
  'deliveries.c',
  'overwrite.c',
  'plan.c',
  'pod_exchange.c',
  'retime.c',
  'row.c',
  'schedule.c',
  'strategy.c',
  'timeline.c',
)
