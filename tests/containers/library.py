"""The C ABI, as far as these tests need it."""
import ctypes

import pytest
from conftest import BUILD, SANITIZED

needs_library = pytest.mark.skipif(SANITIZED, reason="Python cannot load a sanitized library")


class LibraryError(Exception):
    pass


class Library:
    """Releases its handles at the end of a `with` block."""

    def __enter__(self):
        self.library = ctypes.CDLL(str(BUILD / "libipusim.so"))
        self.library.ipusim_error_message.restype = ctypes.c_char_p
        self.handles = []
        return self

    def __exit__(self, *_):
        for handle in self.handles:
            self.library.ipusim_release(handle)

    def call(self, name, *arguments):
        error = ctypes.c_void_p()
        wide = [ctypes.c_uint64(each) if isinstance(each, int) else each for each in arguments]
        if getattr(self.library, "ipusim_" + name)(*wide, ctypes.byref(error)):
            self.handles.append(error)
            raise LibraryError(self.library.ipusim_error_message(error).decode())

    def make(self, name, *arguments):
        handle = ctypes.c_void_p()
        self.call(name, *arguments, ctypes.byref(handle))
        self.handles.append(handle)
        return handle

    def variable(self, graph, element_type, shape, name):
        """Spread over the tiles, and open to the host."""
        tensor = self.make("graph_add_variable", graph, element_type,
                           (ctypes.c_uint64 * len(shape))(*shape), len(shape), name)
        self.call("tensor_map_linearly", tensor, 1, 1)
        self.call("tensor_create_host_read", tensor, name)
        self.call("tensor_create_host_write", tensor, name)
        return tensor
