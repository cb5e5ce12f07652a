-- Without matching, each record that may be linked starts a golden record.
INSERT INTO certify_decided (id, golden_id, founds)
SELECT link_id, nextval('hub_goldenrecord_id_seq'), %(founds)s
FROM certify_cleaned
WHERE CASE
    WHEN is_new THEN cause IS NULL AND pinned_to IS NULL
    ELSE (SELECT golden_id IS NULL AND cause IS NULL FROM hub_link WHERE id = link_id)
END
ORDER BY publisher, key
