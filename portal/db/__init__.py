"""The database server: starting it, reaching it and backing it up."""
