"""A REST client for the benchmarks of many small calls. httpx would take a quarter of the cores that they measure."""

import json
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

from portal.access.accounts import create_token


def connection_to(server):
    """One for each thread, kept open between its calls."""
    return closing(HTTPConnection(urlsplit(server.url).netloc, timeout=120))


class Publisher:
    def __init__(self, location):
        self.base = f"/api/v1/{location}/"
        self.headers = {"Authorization": f"Bearer {create_token(location, 'publisher', actor='')[1]}"}

    def post(self, connection, path, body):
        headers = self.headers | {"Content-Type": "application/json"}
        connection.request("POST", self.base + path, json.dumps(body).encode(), headers)
        response = connection.getresponse()
        answer = json.load(response)
        assert response.status == 200, answer
        return answer
