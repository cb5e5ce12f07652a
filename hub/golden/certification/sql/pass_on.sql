-- A golden record whose links have changed may have ended, or have other keys. Mark what refers to it for the next
-- pass.
WITH referrers AS ({referrers}), due AS (
    INSERT INTO certify_due (domain, link_id) SELECT domain, link_id FROM referrers WHERE link_id IS NOT NULL
)
INSERT INTO certify_dirty (domain, golden_id) SELECT domain, golden_id FROM referrers WHERE golden_id IS NOT NULL
