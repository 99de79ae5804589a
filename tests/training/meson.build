check_files += ['training/gradient_test.c', 'training/graph_test.c', 'training/session_test.c']
pytest_files += [
  'training/test_constants.py',
  'training/test_onnx_gradients.py',
  'training/test_train.py',
]
