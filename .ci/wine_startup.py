"""Works around functions that Wine 8 lacks. `.ci/wine` has each Python import it at start-up."""

import _winapi
import ctypes
import signal
from ctypes import byref, c_uint32, c_void_p

_PAGE_READWRITE = 4


def read_uint32(address):
    return c_uint32.from_address(address).value


def rename_export(library, old_name, new_name):
    """In this process's memory. `new_name` must be no longer, and keep the names sorted.

    The offsets are those of the export directory in Microsoft's "PE Format".
    """
    base = library._handle
    directory = base + read_uint32(base + read_uint32(base + 0x3C) + 0x88)
    name_table = base + read_uint32(directory + 32)
    for index in range(read_uint32(directory + 24)):
        address = c_void_p(base + read_uint32(name_table + 4 * index))
        if ctypes.string_at(address) == old_name:
            size = len(new_name) + 1
            ctypes.windll.kernel32.VirtualProtect(address, size, _PAGE_READWRITE, byref(c_uint32()))
            ctypes.memmove(address, new_name, size)


def bypass_chained_sigint_handlers():
    """Wine takes SIG_GET for a handler's address, which Polars' SIGINT handler would then call."""
    set_handler, raise_signal = ctypes.CDLL("ucrtbase").signal, signal.raise_signal
    set_handler.restype, set_handler.argtypes = c_void_p, [ctypes.c_int, c_void_p]
    python_handler = set_handler(signal.SIGINT, None)
    set_handler(signal.SIGINT, python_handler)

    def raise_to_python(signal_number):
        set_handler(signal.SIGINT, python_handler)
        raise_signal(signal_number)

    signal.raise_signal = raise_to_python


bypass_chained_sigint_handlers()
# `shutil` works without it.
del _winapi.CopyFile2
# Microsoft's ODBC driver does not start unless ntdll exports this name.
rename_export(ctypes.windll.ntdll, b"NtCompareObjects", b"NtCompareTokens")
