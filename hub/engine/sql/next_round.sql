-- Make one row of each key that was taken apart the whole input.
TRUNCATE {input};
INSERT INTO {input} ({columns}) SELECT {columns} FROM {apart} WHERE round = %(round)s;
