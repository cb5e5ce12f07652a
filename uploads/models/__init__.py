from uploads.models.connections import Delivery, Endpoint, ExportState, KnownHost, Secret
from uploads.models.feeds import DeliveredRow, FeedRun, FeedState
from uploads.models.files import StoredFile

__all__ = [
    "DeliveredRow",
    "Delivery",
    "Endpoint",
    "ExportState",
    "FeedRun",
    "FeedState",
    "KnownHost",
    "Secret",
    "StoredFile",
]
