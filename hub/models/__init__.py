from hub.models.history import Change, PreviewedChange
from hub.models.loads import Batch, Load, Message, Queue, QueueGate, Route, Stream
from hub.models.locations import ConfigurationVersion, Location, Tenant
from hub.models.records import Event, Record, Site, Source, User

__all__ = [
    "Batch",
    "Change",
    "ConfigurationVersion",
    "Event",
    "Load",
    "Location",
    "Message",
    "PreviewedChange",
    "Queue",
    "QueueGate",
    "Record",
    "Route",
    "Site",
    "Source",
    "Stream",
    "Tenant",
    "User",
]
