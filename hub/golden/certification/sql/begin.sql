-- Switch on the triggers of golden.sql, and make the tables that list the work still to be done.
SELECT set_config('assay.certifying', %(batch)s::text, true);

-- Links to certify again although their contribution has not changed.
CREATE TEMP TABLE certify_due (domain text COLLATE "C", link_id bigint) ON COMMIT DROP;

-- Those that become due once the batch has written every entity.
CREATE TEMP TABLE certify_later (LIKE certify_due) ON COMMIT DROP;

-- Golden records whose values and requests are to be derived. `regrouped`: it gained or lost a link. `shrunk`: it lost
-- one. `is_chosen`: its values are written already, unless another row here lists it without that mark.
CREATE TEMP TABLE certify_dirty (
    domain text COLLATE "C", golden_id bigint, regrouped boolean DEFAULT false, shrunk boolean DEFAULT false,
    is_chosen boolean DEFAULT false
) ON COMMIT DROP;

-- The links that this batch deleted. Its new contributions are still matched with them, as a key may have changed.
CREATE TEMP TABLE certify_departed (
    domain text COLLATE "C", link_id bigint, publisher text COLLATE "C", key text COLLATE "C", golden_id bigint,
    evidence jsonb
) ON COMMIT DROP
