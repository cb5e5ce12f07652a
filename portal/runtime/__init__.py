"""What a running process needs: its home, logs, stored files and web server."""
