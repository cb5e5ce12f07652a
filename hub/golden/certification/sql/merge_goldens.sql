-- Point each of these golden records at the one that it is merged into.
UPDATE hub_goldenrecord AS golden SET merged_into = merged.winner
FROM unnest(%(losers)s::bigint[], %(winners)s::bigint[]) AS merged (loser, winner)
WHERE golden.id = merged.loser AND golden.id = ANY(%(losers)s::bigint[])
