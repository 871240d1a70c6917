-- All or nothing, and safe to run twice.
BEGIN;
DELETE FROM orders;
.import --csv out/clean.csv orders
COMMIT;
