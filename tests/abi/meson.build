pytest_files += ['abi/test_exports.py']
pytest_files += ['abi/test_layers.py']
pytest_files += ['abi/test_reference_page.py']
