pytest_files += ['abi/test_exports.py']
