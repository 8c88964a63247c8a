"""Peak resident memory of a stretch of code, from the kernel's own high-water mark (Linux only)."""

import ctypes
import gc
import re
from pathlib import Path


class PeakMemory:
    """Create it just before the code; ask `added_bytes` just after."""

    def __init__(self) -> None:
        gc.collect()
        try:
            # Freed pages that the allocator kept would be reused without showing as growth.
            ctypes.CDLL(None).malloc_trim(0)
            Path("/proc/self/clear_refs").write_text("5")
        except (AttributeError, OSError):
            self._baseline = None
        else:
            self._baseline = _high_water_mark()

    def added_bytes(self) -> int | None:
        return None if self._baseline is None else max(0, _high_water_mark() - self._baseline)


def _high_water_mark() -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
