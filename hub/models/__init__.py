from hub.models.built_in import Event, Record, Site, Source, User
from hub.models.erasure import ErasedKey, Tombstone
from hub.models.golden import (
    Contribution,
    DomainLock,
    ExportedState,
    GoldenRecord,
    InitialLoad,
    Link,
    Reference,
    Request,
    Superseded,
)
from hub.models.history import Change, PreviewedChange, PreviewedCreates
from hub.models.loads import Batch, Heartbeat, Load, Message, Queue, QueueGate, Route, Sender, SqlLogin, Stream
from hub.models.locations import ConfigurationVersion, Location, Tenant
from hub.models.mastering import MasteredKey, Naming, WaitingRow
from hub.models.matching import Answer, MatchBucket, MatchIndex
from hub.models.own import OwnRecord

__all__ = [
    "Answer",
    "Batch",
    "Change",
    "ConfigurationVersion",
    "Contribution",
    "DomainLock",
    "ErasedKey",
    "Event",
    "ExportedState",
    "GoldenRecord",
    "Heartbeat",
    "InitialLoad",
    "Link",
    "Load",
    "Location",
    "MasteredKey",
    "MatchBucket",
    "MatchIndex",
    "Message",
    "Naming",
    "OwnRecord",
    "PreviewedChange",
    "PreviewedCreates",
    "Queue",
    "QueueGate",
    "Record",
    "Reference",
    "Request",
    "Route",
    "Sender",
    "Site",
    "Source",
    "SqlLogin",
    "Stream",
    "Superseded",
    "Tenant",
    "Tombstone",
    "User",
    "WaitingRow",
]
