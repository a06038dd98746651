"""Prints figures as the Markdown that docs/performance.md holds."""


def cell(value):
    if isinstance(value, float):
        return f"{value:,.{0 if abs(value) >= 100 else 1 if abs(value) >= 10 else 2}f}"
    return f"{value:,}" if isinstance(value, int) else value


def verdict(met):
    return "met" if met else "**missed**"


def table(title, rows):
    """Each row maps the columns' headings to values. Returns the rows."""
    if rows:
        lines = [rows[0], ["---"] * len(rows[0]), *(map(cell, row.values()) for row in rows)]
        print(f"### {title}\n", *(f"| {' | '.join(line)} |" for line in lines), "", sep="\n", flush=True)
    return rows
