-- A domain's golden records, in the columns that other records have.
SELECT NULL AS publisher, "values" AS attributes FROM hub_goldenrecord AS record WHERE {owned} AND NOT ended
