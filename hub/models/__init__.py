from hub.models.history import Change, PreviewedChange
from hub.models.loads import Batch, Heartbeat, Load, Message, Queue, QueueGate, Route, SqlLogin, Stream
from hub.models.locations import ConfigurationVersion, Location, Tenant
from hub.models.matching import MatchBucket, MatchIndex
from hub.models.records import Event, Record, Site, Source, User

__all__ = [
    "Batch",
    "Change",
    "ConfigurationVersion",
    "Event",
    "Heartbeat",
    "Load",
    "Location",
    "MatchBucket",
    "MatchIndex",
    "Message",
    "PreviewedChange",
    "Queue",
    "QueueGate",
    "Record",
    "Route",
    "Site",
    "Source",
    "SqlLogin",
    "Stream",
    "Tenant",
    "User",
]
