check_files += [
  'engine/job_test.c',
  'engine/replay_test.c',
]
