-- The attributes that differ between the stored and the planned record, with the values that `side` has.
CASE WHEN stored.attributes = planned.attributes THEN '{{}}' ELSE (
    SELECT jsonb_object_agg('attributes.' || name, {side}.attributes -> name)
    FROM jsonb_object_keys(stored.attributes || planned.attributes) AS name
    WHERE stored.attributes -> name IS DISTINCT FROM planned.attributes -> name
) END
