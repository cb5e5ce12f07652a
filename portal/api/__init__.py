"""The REST interface. `urls` lists the calls, `calls/` holds them, and `resource` runs each one."""
