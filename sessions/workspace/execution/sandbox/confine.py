"""A program that confines itself as `allowlist.entry` says, and then becomes the command."""

import contextlib
import ctypes
import errno
import json
import os
import platform
import signal
import socket
import struct
import sys
from pathlib import Path

import nono_py

_CANNOT_START = 127
_SOCKET_CALLS = {"x86_64": (0xC000003E, 41), "aarch64": (0xC00000B7, 198)}  # the audit number, and that of socket()
_IO_URING_SETUP, _FIRST_X32_CALL = 425, 0x40000000
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_ALLOW, _REFUSE = 0x7FFF0000, 0x00050000 | errno.EACCES
_PR_SET_SECCOMP, _FILTER = 22, 2


def main(settings: str, *words: str) -> None:
    end = words.index("--")
    wanted, allowed = json.loads(settings), nono_py.CapabilitySet()
    for word in words[:end]:
        mode = nono_py.AccessMode.READ_WRITE if word[0] == "w" else nono_py.AccessMode.READ
        with contextlib.suppress(OSError, ValueError, RuntimeError):  # what cannot be listed stays out of reach
            (allowed.allow_path if Path(word[1:]).is_dir() else allowed.allow_file)(word[1:], mode)
    if wanted["ports"] is not None:
        allowed.block_network()
        for port in wanted["ports"]:
            allowed.allow_localhost_port(port)
    if sys.platform == "linux":
        nono_py.apply_seccomp(allowed)
        _refuse_unix_sockets()
    else:
        if wanted["barred"]:
            name = json.dumps(wanted["barred"], ensure_ascii=False)
            allowed.platform_rule(f"(deny network-outbound (remote unix-socket (path-literal {name})))")
        nono_py.apply(allowed)
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execvp(words[end + 1], words[end + 1 :])


def _refuse_unix_sockets() -> None:
    """Landlock lets a command connect to any of them, and the supervisor or Docker would then act for it."""
    architecture, socket_call = _SOCKET_CALLS[platform.machine()]
    steps = [  # each is a code, how far to jump if true and if false, and a value
        (_LOAD, 0, 0, 4),
        (_IF_EQUAL, 0, 7, architecture),
        (_LOAD, 0, 0, 0),
        (_IF_AT_LEAST, 5, 0, _FIRST_X32_CALL),
        (_IF_EQUAL, 4, 0, _IO_URING_SETUP),
        (_IF_EQUAL, 0, 2, socket_call),
        (_LOAD, 0, 0, 16),
        (_IF_EQUAL, 1, 0, socket.AF_UNIX),
        (_RETURN, 0, 0, _ALLOW),
        (_RETURN, 0, 0, _REFUSE),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    if ctypes.CDLL(None, use_errno=True).prctl(_PR_SET_SECCOMP, ctypes.c_ulong(_FILTER), program):
        raise OSError(ctypes.get_errno(), "The system call filter was refused")


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except (OSError, RuntimeError) as error:
        print(f"The command could not start: {error}", file=sys.stderr)
        sys.exit(_CANNOT_START)
