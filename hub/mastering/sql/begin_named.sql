-- For each key of the input and each of its references, what the key's last row names there.
CREATE TEMP TABLE mastering_named (
    "row" bigint, key text COLLATE "C", final_key text COLLATE "C", field text COLLATE "C", link_ids bigint[],
    golden_ids bigint[], any_senders_keys text, waits_for bigint[], reason text
) ON COMMIT DROP
