"""What a feed's load stores for its batch."""

from hub.batches.details import Details


class FeedFile(Details):
    kind = "feed"

    feed: str
