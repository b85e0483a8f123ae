"""Windows' Data Protection API, which encrypts for the signed-in user alone."""

import ctypes
import errno
import sys

_NO_DIALOGS = 1


class _Blob(ctypes.Structure):
    _fields_ = (("size", ctypes.c_uint32), ("data", ctypes.c_void_p))


def convert(data: bytes, *, protect: bool) -> bytes:
    """Encrypt or decrypt. A failure is an OSError."""
    if sys.platform == "win32":
        crypt32 = ctypes.WinDLL("crypt32", use_last_error=True)
        call = crypt32.CryptProtectData if protect else crypt32.CryptUnprotectData
        buffer = ctypes.create_string_buffer(data, len(data))
        given, made = _Blob(len(data), ctypes.addressof(buffer)), _Blob()
        if not call(ctypes.byref(given), None, None, None, None, _NO_DIALOGS, ctypes.byref(made)):
            raise ctypes.WinError(ctypes.get_last_error())
        try:
            return ctypes.string_at(made.data, made.size)
        finally:
            ctypes.WinDLL("kernel32").LocalFree(ctypes.c_void_p(made.data))
    raise OSError(errno.ENOSYS, "DPAPI exists only on Windows")
