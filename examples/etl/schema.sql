CREATE TABLE orders (
    id       INTEGER PRIMARY KEY,
    day      TEXT    NOT NULL,
    region   TEXT    NOT NULL,
    product  TEXT    NOT NULL,
    quantity INTEGER NOT NULL,
    cents    INTEGER NOT NULL -- The order's total. Whole cents add up exactly.
);
