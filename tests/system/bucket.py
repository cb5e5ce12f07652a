"""A local S3 server, which can be told to fail."""

import threading
from contextlib import contextmanager

import boto3
from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server


class Store:
    def __init__(self):
        self.moto = DomainDispatcherApplication(create_backend_app)
        self.faults = {}
        """By HTTP method: the status and the code to answer with."""

    def __call__(self, request, respond):
        if fault := self.faults.get(request["REQUEST_METHOD"]):
            respond(f"{fault[0]} Fault", [("Content-Type", "application/xml")])
            return [f"<Error><Code>{fault[1]}</Code><Message>Fault</Message></Error>".encode()]
        return self.moto(request, respond)


@contextmanager
def local_s3():
    """The store has a `client`, and the `environment` that points Assay at it."""
    store = Store()
    server = make_server("127.0.0.1", 0, store, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.port}"
    keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test"}
    store.client = boto3.client("s3", "us-east-1", endpoint_url=url, **keys)
    store.client.create_bucket(Bucket="assay")
    store.environment = {name.upper(): value for name, value in keys.items()} | {
        "ASSAY_S3_BUCKET": "assay",
        "ASSAY_S3_ENDPOINT_URL": url,
        "AWS_DEFAULT_REGION": "us-east-1",
    }
    try:
        yield store
    finally:
        server.shutdown()
