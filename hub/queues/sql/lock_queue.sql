-- Take the queue's lock, unless another turn has it.
-- Whatever the server's defaults: a batch has no time limit, and a worker that vanishes soon loses its lock.
SELECT now() AS turn_began, pg_postmaster_start_time() AS database_started, (
    SELECT count(set_config(name, value, true))
    FROM (VALUES
        ('statement_timeout', '0'), ('lock_timeout', '0'), ('idle_in_transaction_session_timeout', '0'), ('transaction_timeout', '0'),
        ('tcp_keepalives_idle', '30'), ('tcp_keepalives_interval', '10'), ('tcp_keepalives_count', '3'),
        ('client_connection_check_interval', CASE WHEN version() ~ 'linux' THEN '1000' ELSE '0' END)
    ) AS wanted (name, value)
    WHERE current_setting(name, true) IS NOT NULL
)
FROM hub_queue WHERE id = %(queue)s FOR NO KEY UPDATE SKIP LOCKED
