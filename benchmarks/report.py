"""Prints figures as Markdown tables."""


def cell(value):
    if isinstance(value, float):
        return f"{value:,.{_decimals(value)}f}"
    return f"{value:,}" if isinstance(value, int) else value


def _decimals(value):
    if abs(value) >= 100:
        return 0
    return 1 if abs(value) >= 10 else 2


def verdict(met):
    return "met" if met else "**missed**"


def table(title, rows):
    """Each row maps the columns' headings to values. Returns the rows."""
    if rows:
        headings = list(rows[0])
        lines = [headings, ["---"] * len(headings)]
        lines += [[cell(value) for value in row.values()] for row in rows]
        print(f"### {title}\n")
        for line in lines:
            print(f"| {' | '.join(line)} |")
        print(flush=True)
    return rows
