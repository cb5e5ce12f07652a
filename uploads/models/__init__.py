from uploads.models.feeds import DeliveredRow, FeedRun, FeedState
from uploads.models.files import StoredFile

__all__ = ["DeliveredRow", "FeedRun", "FeedState", "StoredFile"]
