"""Usage: transform.py ORDERS.csv CLEAN.csv

Checks every order, tidies its region and works out its total in cents.
"""

import csv
import re
import sys
from datetime import date
from decimal import Decimal

# What each column must hold. Anything else is refused, never guessed at.
COLUMNS = {
    "order_id": (r"[0-9]{1,15}", "a whole number"),
    "date": (r"[0-9]{4}-[0-9]{2}-[0-9]{2}", "a date such as 2026-03-31"),
    "region": (r"(?i)north|south|east|west", "North, South, East or West"),
    "product": (r".+", "a name on one line"),
    "quantity": (r"[0-9]{1,6}", "a whole number"),
    "unit_price": (r"[0-9]{1,6}(\.[0-9]{1,2})?", "a price such as 14.50"),
}


def clean(order):
    """Returns an order as a row of the table in schema.sql."""
    for column, (pattern, expected) in COLUMNS.items():
        if not re.fullmatch(pattern, order[column]):
            raise ValueError(f"{column} is {order[column]!r}, but must be {expected}")
    day = date.fromisoformat(order["date"])
    quantity = int(order["quantity"])
    cents = int(Decimal(order["unit_price"]) * 100) * quantity
    product = " ".join(order["product"].split())
    return int(order["order_id"]), day, order["region"].title(), product, quantity, cents


def read(reader):
    """Returns the clean rows, or raises an error at the first bad line."""
    lines = ([cell.strip() for cell in line] for line in reader if "".join(line).strip())
    header = [name.lower() for name in next(lines, [])]
    if any(header.count(column) != 1 for column in COLUMNS):
        raise ValueError(f"the header must name each of these once, with commas between: {','.join(COLUMNS)}")
    rows = {}
    for line in lines:
        if len(line) != len(header):
            raise ValueError(f"found {len(line)} values, but the header has {len(header)}")
        row = clean(dict(zip(header, line)))
        if row[0] in rows:
            raise ValueError(f"order {row[0]} appears twice")
        rows[row[0]] = row
    if not rows:
        raise ValueError("there are no orders")
    return rows.values()


def main(source, target):
    try:
        with open(source, encoding="utf-8-sig", newline="") as file:
            reader = csv.reader(file, strict=True)
            rows = read(reader)
    except OSError as error:
        sys.exit(f"{source}: {error.strerror}")
    except UnicodeError:
        sys.exit(f"{source}: save the file as UTF-8")
    except (ValueError, csv.Error) as error:
        sys.exit(f"{source}:{reader.line_num or 1}: {error}")
    with open(target, "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    print(f"{len(rows)} orders are clean")


if __name__ == "__main__":
    main(*sys.argv[1:])
