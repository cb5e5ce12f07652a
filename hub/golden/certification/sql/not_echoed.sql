-- The rows of the input that were no exact echo, and so may still answer a request.
(
    SELECT * FROM {input} AS incoming
    WHERE NOT EXISTS (
        SELECT FROM certify_echoed AS echoed
        WHERE (echoed.publisher, echoed.key) = (incoming.publisher COLLATE "C", coalesce(new_key, incoming.key) COLLATE "C")
    )
)
