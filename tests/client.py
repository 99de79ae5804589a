"""The C ABI as a Python client reaches it."""
import ctypes

from conftest import open_library

INT32, UINT32, TO_DEVICE, TO_HOST = 2, 3, 0, 1


class Client:
    """Calls must succeed. The handles that they make last until the end of the `with`."""

    def __init__(self):
        self.library = open_library()
        self.handles = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for handle in self.handles:
            self.library.ipusim_release(handle)

    def call(self, name, *arguments):
        assert getattr(self.library, f"ipusim_{name}")(*arguments, None) == 0, name

    def make(self, name, *arguments):
        self.handles.append(ctypes.c_void_p())
        self.call(name, *arguments, ctypes.byref(self.handles[-1]))
        return self.handles[-1]
