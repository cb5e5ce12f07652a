-- Make the tables for one file's rows, and for those whose key repeats.
CREATE TEMP TABLE {side} (high bigint, low bigint, "row" integer, key text COLLATE "C", may_repeat boolean)
ON COMMIT DROP;
CREATE TEMP TABLE {repeats} (key text COLLATE "C", "row" integer, is_last boolean, differs boolean) ON COMMIT DROP
