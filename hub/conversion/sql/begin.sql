-- Each stored text that is to change or move, with its value or its fault.
CREATE TEMP TABLE {converted} (id bigint, text text, value text, code text, message text) ON COMMIT DROP
