import httpx
from django.db import connections

from hub.batches.loads import get_batch
from hub.queues.queue import work_until
from portal.access.accounts import create_token
from portal.wsgi import application


class Api(httpx.Client):
    """A client with a new token: of a real server, or else of the application in this process."""

    def __init__(self, location, role="admin", server=None, hooks=(), **token):
        self.location = location
        self.token = create_token(location, role, actor="test", **token)[1]
        super().__init__(
            base_url=f"{server.url if server else 'http://localhost'}/api/v1/{location}/",
            headers={"Authorization": f"Bearer {self.token}"},
            transport=None if server else httpx.WSGITransport(application),
            event_hooks={"response": list(hooks)},
            timeout=90,
        )

    def finish(self, response):
        """Works the queue up to an accepted batch, and gives its report."""
        assert response.status_code == 202, response.text
        batch = work_until(get_batch(self.location, response.json()["batch"]))
        return self.read(f"batches/{batch.pk}")

    def publish(self, entity, *records, **options):
        return self.finish(self.post(f"records/{entity}", json={"records": records, **options}))

    def upload(self, name, text, path="uploads", **options):
        return self.finish(self.post(path, files={"file": (name, text.encode())}, data=options))

    def read(self, path, **query):
        response = self.get(path, params=query or None)
        assert response.status_code == 200, response.text
        return response.json()

    def results(self, path, **query):
        """Of all pages."""
        page = self.read(path, **query)
        return page["results"] + (self.results(page["next"]) if page["next"] else [])

    def keys(self, entity, **query):
        return [record["key"] for record in self.results(f"records/{entity}", **query)]


def in_thread(pool, function, *arguments):
    def run():
        try:
            return function(*arguments)
        finally:
            connections.close_all()

    return pool.submit(run)


def refusal(response):
    """The status and code of a well-formed problem."""
    assert response.headers["Content-Type"] == "application/problem+json", response.text
    problem = response.json()
    assert problem["status"] == response.status_code
    assert problem["title"] and problem["detail"]
    return problem["status"], problem["code"]


def counts(report, entity="site"):
    return {name: count for name, count in report["counts"][entity].items() if count and name != "rows"}
