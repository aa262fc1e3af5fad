# SPDX-License-Identifier: LGPL-2.1-or-later
"""Reads what cudasepconv-benchmark prints."""

import re
from dataclasses import dataclass


@dataclass
class Row:
    section: str
    case: str
    time: float  # microseconds
    beside: str  # what it is compared with, if that was measured
    beside_time: float
    note: str
    machine: dict[str, str]  # its "CPU", "GPU" and "GStreamer"


def read_rows(text: str) -> list[Row]:
    """The text may hold several runs, one after the other."""
    rows = []
    machine: dict[str, str] = {}
    section = ""
    for line in text.splitlines():
        cells = [cell.strip() for cell in line.split("|")[1:-1]]
        if line.startswith("- GStreamer"):
            machine = {"GStreamer": line[2:]}
        elif part := re.match(r"- (CPU|GPU): (.*)", line):
            machine[part[1]] = part[2]
        elif line.startswith("## "):
            section = line[3:]
        elif len(cells) >= 7 and re.fullmatch(r"\d+\.\d+", cells[1]):
            case, time, beside, beside_time, _, _, note = cells[:7]
            beside = beside if beside_time else ""
            rows.append(
                Row(section, case, float(time), beside, float(beside_time or 0), note, machine)
            )
    return rows
