.headers off
SELECT printf('%d orders from %s to %s, worth %.2f.', count(*), min(day), max(day), sum(cents) / 100.0)
FROM orders;

.mode markdown
.print
SELECT region, count(*) AS orders, printf('%.2f', sum(cents) / 100.0) AS revenue
FROM orders GROUP BY region ORDER BY sum(cents) DESC;

.print
SELECT product, sum(quantity) AS units, printf('%.2f', sum(cents) / 100.0) AS revenue
FROM orders GROUP BY product ORDER BY sum(cents) DESC;
