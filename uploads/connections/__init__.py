"""Reaches the systems that tenants name: the guard, secrets, and files by SFTP, HTTPS and S3."""
