if has_sdk
  pytest_files += ['sdk/test_sdk.py']
endif
