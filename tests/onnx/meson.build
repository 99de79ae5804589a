check_files += ['onnx/session_test.c']
pytest_files += [
  'onnx/test_bad_models.py',
  'onnx/test_exact_values.py',
  'onnx/test_memory.py',
  'onnx/test_models.py',
  'onnx/test_node_suite.py',
  'onnx/test_operators.py',
  'onnx/test_precision.py',
  'onnx/test_structure.py',
]
