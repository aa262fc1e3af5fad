#!/usr/bin/env python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""Fails if the product's includes run in a circle, or up the layers."""

import graphlib
import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# From the bottom up. A file includes only from its own layer and those before it.
LAYERS = [
    "filter",
    "cuda",
    "infer",
    "gst/gstcudasepdebug",
    "gst/memory",
    "gst/gstcudasepenums",
    "gst/meta",
    "gst/base",
    "gst/regions",
    "gst/attach",
    "gst/inference",
    "gst",
    "tools",
]


def find_layer(module: Path) -> int:
    parts = map(str, [module, *module.parents])
    return next(LAYERS.index(part) for part in parts if part in LAYERS)


def find_module(path: Path) -> Path:
    """In gst/, a source file and its header count as one. Below, a header may serve several."""
    return path.with_suffix("") if path.parts[0] == "gst" else path


def read_includes() -> dict[Path, set[Path]]:
    graph: dict[Path, set[Path]] = {}
    for folder in {layer.split("/")[0] for layer in LAYERS}:
        for path in (ROOT / folder).rglob("*"):
            if path.suffix in (".c", ".h", ".cu", ".cuh"):
                names = re.findall(r'^#\s*include "(.+/.+)"', path.read_text(), re.MULTILINE)
                module = find_module(path.relative_to(ROOT))
                included = {find_module(Path(name)) for name in names}
                graph.setdefault(module, set()).update(included - {module})
    return graph


def main() -> None:
    graph = read_includes()
    faults = [
        f"{module} includes {other}, which lies above it"
        for module, others in graph.items()
        for other in others
        if find_layer(other) > find_layer(module)
    ]
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        faults.append("A circle: " + " <- ".join(map(str, error.args[1])))
    if faults:
        sys.exit("\n".join(faults))
    print(f"{sum(map(len, graph.values()))} includes among {len(graph)} modules")


if __name__ == "__main__":
    main()
