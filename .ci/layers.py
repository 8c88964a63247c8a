"""Holds the imports to the layers under [tool.importlinter] in pyproject.toml.

It serves where import-linter, which reads the same contracts, cannot be installed.
"""

import ast
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path


def imports(root: Path, packages: list[str]) -> Iterator[tuple[str, str]]:
    """Every (module, name that it imports), late imports included. Each module also counts as its own."""
    for path in sorted(path for package in packages for path in (root / package).rglob("*.py")):
        module = ".".join(path.relative_to(root).with_suffix("").parts)
        yield module, module
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from ((module, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ((module, f"{node.module}.{alias.name}") for alias in node.names)


def breaches(contract: dict, found: list[tuple[str, str]]) -> Iterator[str]:
    """In a layer, "a : b" may import each other and "a | b" may not."""
    prefix = "".join(f"{container}." for container in contract.get("containers", ()))
    places = {
        prefix + name.strip(): (depth, group)
        for depth, layer in enumerate(contract["layers"])
        for group, names in enumerate(layer.split("|"))
        for name in names.split(":")
    }

    def place(name: str) -> tuple[int, int] | None:
        return next((at for room, at in places.items() if f"{name}.".startswith(f"{room}.")), None)

    for module, name in found:
        source, target = place(module), place(name)
        if source and target and source != target and source[0] >= target[0]:
            yield f"{module} imports {name}"
        inside = module.startswith(prefix) and module != f"{prefix}__init__"
        if contract.get("exhaustive") and inside and not source:
            yield f"{module} is in no layer"


if __name__ == "__main__":
    root = Path(sys.argv[1] if sys.argv[1:] else ".")
    settings = tomllib.loads((root / "pyproject.toml").read_text(encoding="utf-8"))["tool"]["importlinter"]
    found = list(imports(root, settings["root_packages"]))
    broken = sorted({f"{c['name']}: {line}" for c in settings["contracts"] for line in breaches(c, found)})
    print("\n".join(broken) or "All imports keep to the layers.")
    sys.exit(bool(broken))
