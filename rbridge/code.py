"""How a user names some R to run."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

_NAME = re.compile(r"([\w.]+:::?)?([\w.]+|`[^`]+`)")
_ALWAYS_LOADED = frozenset({"base", "graphics", "grDevices", "methods", "stats", "utils"})
_SINGLE_COLON = re.compile(r"(?<!:):(?!:)")
_SCRIPT = re.compile(r"""(?!.*\(.*["']).+\.[Rr]""")  # but not a text among a call's arguments


@dataclass(frozen=True)
class RCode:
    text: str  # a function's name, or a call
    file: Path | None = None  # the script that defines it

    @classmethod
    def parse(cls, named: str, folder: Path = Path()) -> Self:
        """From "FILE.R:name", "pkg::name", or either with arguments. FILE is relative to `folder`."""
        for colon in _SINGLE_COLON.finditer(named):
            before, after = named[: colon.start()], named[colon.end() :]
            if _SCRIPT.fullmatch(before) or os.path.isfile(folder / before):
                return cls(after.strip(), folder / before)
        return cls(named.strip())

    @property
    def is_call(self) -> bool:
        return not _NAME.fullmatch(self.text)

    @property
    def packages(self) -> frozenset[str]:
        """Those that it loads."""
        return frozenset(re.findall(r"([\w.]+)::", self.text)) - _ALWAYS_LOADED

    def may_name(self, variable: str) -> bool:
        """False only where the text cannot be naming it. An escape can spell any name."""
        return variable in self.text or "\\" in self.text
