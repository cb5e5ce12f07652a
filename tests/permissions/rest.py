"""Who may make each REST call."""

from tests.permissions.rows import ADMIN, ANYONE, PUBLISHER, STEWARD, VIEWER, Row

FILE = {"file": ("sites.csv", "key,name\nFEED-01,Store\n")}
RECORDS = [{"key": "GNT-01"}]

ROWS = [
    Row("GET", "/health", ANYONE),
    Row("GET", "/api/v1/schema", ANYONE),
    Row("GET", "/api/v1/docs", ANYONE),
    Row("GET", "/api/nothing", ANYONE, 404),
    Row("POST", "/api/v1/{location}/uploads", PUBLISHER, 202, FILE),
    Row("GET", "/api/v1/{location}/loads", VIEWER),
    Row("POST", "/api/v1/{location}/loads", PUBLISHER, 201),
    Row("GET", "/api/v1/{location}/loads/{load}", VIEWER),
    Row("POST", "/api/v1/{location}/loads/{open_load}/records", PUBLISHER, 200, {"entity": "site", "records": RECORDS}),
    Row("POST", "/api/v1/{location}/loads/{open_load}/submit", PUBLISHER, 202),
    Row("POST", "/api/v1/{location}/loads/{open_load}/cancel", PUBLISHER),
    Row("GET", "/api/v1/{location}/batches", VIEWER),
    Row("GET", "/api/v1/{location}/batches/{batch}", VIEWER),
    Row("GET", "/api/v1/{location}/batches/{batch}/messages", VIEWER),
    Row("GET", "/api/v1/{location}/batches/{batch}/changes", VIEWER),
    Row("GET", "/api/v1/{location}/batches/{batch}/changes.jsonl", VIEWER),
    Row("GET", "/api/v1/{location}/batches/{batch}/file", VIEWER),
    Row("GET", "/api/v1/{location}/batches/{batch}/errors.xlsx", VIEWER),
    Row("POST", "/api/v1/{location}/batches/{previewed}/approve", STEWARD, 202),
    Row("POST", "/api/v1/{location}/batches/{undoable}/undo", STEWARD, 202),
    Row("POST", "/api/v1/{location}/batches/{queued}/cancel", ADMIN),
    Row("POST", "/api/v1/{location}/batches/{failed}/run-again", ADMIN, 202),
    Row("GET", "/api/v1/{location}/queues", VIEWER),
    Row("POST", "/api/v1/{location}/queues/default/pause", ADMIN),
    Row("POST", "/api/v1/{location}/queues/default/resume", ADMIN),
    Row("GET", "/api/v1/{location}/records/site", VIEWER),
    Row("POST", "/api/v1/{location}/records/site", PUBLISHER, 202, {"records": RECORDS}),
    Row("GET", "/api/v1/{location}/history/site?key=BRU-01", VIEWER),
    Row("GET", "/api/v1/{location}/exports/site", VIEWER),
    Row("GET", "/api/v1/{location}/exports/site?as_of={batch}", VIEWER),
    Row("GET", "/api/v1/{location}/template", VIEWER),
    Row("GET", "/api/v1/{location}/feeds", VIEWER),
    Row("POST", "/api/v1/{location}/feeds/estate", PUBLISHER, 202, FILE),
    Row("POST", "/api/v1/{location}/feeds/{feed}/run", PUBLISHER, 202, {"full": True}),
    Row("GET", "/api/v1/{location}/feeds/estate/runs", VIEWER),
    Row("GET", "/api/v1/{location}/feeds/{feed}/delta", VIEWER),
    Row("GET", "/api/v1/{location}/feeds/{feed}/stat", VIEWER),
    Row("GET", "/api/v1/{location}/batches/{feed_batch}/delta", VIEWER),
    Row("GET", "/api/v1/{location}/batches/{feed_batch}/stat", VIEWER),
]
