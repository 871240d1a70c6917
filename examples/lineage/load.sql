-- Reads CSV rows from psql's standard input. Loading the same rows again changes nothing.
\set ON_ERROR_STOP on
BEGIN;
CREATE TABLE IF NOT EXISTS public.users (id integer PRIMARY KEY, name text NOT NULL, email text NOT NULL);
CREATE TEMPORARY TABLE incoming (LIKE public.users);
\copy incoming FROM pstdin CSV
INSERT INTO public.users SELECT * FROM incoming
    ON CONFLICT (id) DO UPDATE SET name = excluded.name, email = excluded.email;
COMMIT;
