"""Figures as Markdown."""

import os
import platform

from .peers import FOUND


def heading():
    absent = [name for name, path in FOUND.items() if not path]
    return (
        f"Python {platform.python_version()} on {platform.system()}, {os.cpu_count()} cores, "
        f"load {os.getloadavg()[0]:.1f}. Peers that are absent: {', '.join(absent) or 'none'}."
    )


def render(figures, skipped):
    table = _table(("Work", "Ours", "Beside", "Ratio", "Target", "Met"), list(map(_row, figures)))
    return "".join(f"\n{part}\n" for part in [table, *skipped] if part).rstrip()


def _table(columns, rows):
    lines = [f"| {' | '.join(row)} |" for row in (columns, *rows)]
    return "\n".join([lines[0], "|---" * len(columns) + "|", *lines[1:]]) if rows else ""


def _row(figure):
    ours, theirs, unit = figure.ours, figure.theirs, figure.unit
    beside = figure.beside and f"{figure.beside}: {_amount(theirs, unit)}"
    target, met = "", None
    if figure.limit is not None:
        is_share = unit == "%"
        target = f"{'≥' if is_share else '≤'} {_amount(figure.limit, unit)}"
        met = ours >= figure.limit if is_share else ours <= figure.limit
    elif figure.ratio is not None:
        target = f"≤ {_ratio(figure.ratio).removesuffix('.0')}"
        met = ours / theirs <= figure.ratio if theirs else None
    verdict = {None: "", True: "yes", False: "**no**"}[met]
    ratio = _ratio(ours / theirs) if theirs else ""
    return figure.work, _amount(ours, unit), beside, ratio, target, verdict


def _amount(value, unit):
    if value is None:
        return "absent"
    return f"{value:,.0f} {unit}" if abs(value) >= 100 else f"{round(value, 2):.3g} {unit}"


def _ratio(value):
    if not 0 < value < 0.5:
        return f"{value:.2f}"
    return f"1/{1 / value:.{int(value > 0.02)}f}"
