"""Who may do what. Pages and REST calls each name the least role that opens them, and ask here for the rest."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.contrib.auth.models import AnonymousUser
from django.contrib.auth.models import User as Account
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Now

from hub.batches.approval import acts_on
from hub.batches.touched import TOUCHED
from hub.config.document import get_configuration
from hub.errors import Forbidden, NotFound, Refused
from hub.models import Batch, Load, Location
from hub.schema.entities import Entity
from portal.access.accounts import Place, memberships_in, token_behind
from portal.models import UNLIMITED, Limit, Membership, Role, Token
from uploads.config.document import with_mappings

PUBLISHED_KINDS = ("rows", "file")
"""The loads that can be a publisher's own. A feed's delivery, an undo or a steward's decision never is."""


@dataclass(frozen=True)
class Rights:
    """What one account or token may do in one location."""

    actor: str
    role: Role
    publisher: str = ""
    """Set for a token that acts as this publisher only."""
    is_token: bool = False
    limit: Limit = UNLIMITED
    is_local: bool = False
    """The role was given for this location alone."""

    @classmethod
    def of_token(cls, token: Token) -> "Rights":
        return cls(token.actor, Role(token.role), token.publisher, is_token=True, limit=token.limit, is_local=True)

    @classmethod
    def of_member(cls, member: Membership) -> "Rights":
        return cls(member.account.username, Role(member.role), limit=member.limit, is_local=bool(member.location_id))

    @classmethod
    def of_account(cls, account: Account | AnonymousUser, place: Place) -> "Rights | None":
        """None if it has no role there. A superuser is an admin of every tenant."""
        if not account.is_active:
            return None
        if account.is_superuser:
            return cls(account.get_username(), Role.ADMIN)
        member = memberships_in(place).filter(account=account.pk).select_related("account").first()
        return cls.of_member(member) if member else None

    def admit(self, location: Location, role: Role, named: Mapping[str, Any], limits_itself: bool) -> None:
        """The check of every page and call. `named` has the parameters of its path.

        A limited caller gets only to addresses that name an entity, domain, feed, batch or load of theirs, and to those
        whose view `limits_itself`. So a new route is closed to them until it says otherwise.
        """
        self.require(role)
        self._require_named(location, named, role.includes(Role.PUBLISHER), limits_itself)

    def _require_named(self, location: Location, named: Mapping[str, Any], writes: bool, limits_itself: bool) -> None:
        if not self.limit:
            return
        if name := named.get("entity") or named.get("domain"):
            self.require_entities([_entity_named(location, name)], writes)
        elif "feed" in named:
            self.require_entities(entities_of_feeds(location).get(named["feed"], ()), writes)
        elif "batch" in named:
            self._require_among(self.batches(location, writes), self.batches(location), "batch", named["batch"])
        elif str(named.get("load")).isdecimal():
            self._require_among(self.loads(location, writes), self.loads(location), "load", named["load"])
        elif not limits_itself:
            self.require_unlimited()

    def may_change(self, location: Location, named: Mapping[str, Any]) -> bool:
        """Whether its limit lets it change what an address names. Its role is another matter."""
        try:
            self._require_named(location, named, writes=True, limits_itself=True)
        except Refused:
            return False
        return True

    def reads(self, *entities: str) -> bool:
        return not self.limit or set(entities) <= set(self._allowed(writes=False))

    def writes(self, *entities: str) -> bool:
        return not self.limit or set(entities) <= set(self._allowed(writes=True))

    def readable(self, entities: Mapping[str, Entity]) -> dict[str, Entity]:
        return {name: entity for name, entity in entities.items() if self.reads(name)}

    def require_readable(self, entities: Mapping[str, Entity]) -> dict[str, Entity]:
        """As `readable`. A role for a whole tenant may name only entities that this location does not have."""
        if not (readable := self.readable(entities)):
            raise self._beyond_limit("not read any entity of this location")
        return readable

    @property
    def only_entities(self) -> list[str] | None:
        """What a load that it sends may hold. None is any entity."""
        return self._allowed(writes=True) if self.limit else None

    def require_entities(self, entities: Iterable[str], writes: bool = False) -> None:
        for name in entities:
            if not (self.writes(name) if writes else self.reads(name)):
                raise self._beyond_limit(f"not {'change' if self.reads(name) else 'read'} '{name}'")

    def require_unlimited(self) -> None:
        if self.limit:
            raise self._beyond_limit("not do what concerns the whole location")

    def feeds(self, location: Location) -> list[str]:
        return [name for name, entities in entities_of_feeds(location).items() if self.reads(*entities)]

    def batches(self, location: Location, writes: bool = False) -> QuerySet[Batch]:
        """The batches that the caller may see, or with `writes` decide about.

        Until a batch has read its input, nobody knows what it holds. A limited caller then sees only their own.
        """
        batches = Batch.objects.of(location)
        if self.publisher:
            batches = batches.filter(load__publisher=self.publisher)
        if not self.limit:
            return batches
        is_known = ~Q(counts={}) | Q(actor=self.actor)
        return batches.alias(touched=TOUCHED).filter(is_known, touched__contained_by=self._allowed(writes))

    def loads(self, location: Location, writes: bool = False) -> QuerySet[Load]:
        loads = Load.objects.of(location)
        if self.publisher:
            loads = loads.filter(publisher=self.publisher)
        if not self.limit:
            return loads
        return loads.filter(Q(actor=self.actor) | Exists(self.batches(location, writes).filter(load=OuterRef("pk"))))

    def readable_report(self, report: dict[str, Any]) -> dict[str, Any]:
        """The report without the entities that the caller may not read.

        Their batch can reach those through references.
        """
        if not self.limit:
            return report
        shown = dict(report)
        for part in report.keys() & {"counts", "field_changes", "golden", "dropped", "requests"}:
            shown[part] = {name: each for name, each in report[part].items() if self.reads(name)}
        for part in report.keys() & {"messages", "links"}:
            shown[part] = [each for each in report[part] if not each["entity"] or self.reads(each["entity"])]
        return shown

    def reads_file_of(self, batch: Batch) -> bool:
        """A file can hold more than its batch has read: a sheet that was skipped, or what follows a failure."""
        if not self.limit or batch.load.actor == self.actor:
            return True
        return not batch.has_cause("skipped_sheet") and batch.status != Batch.Status.FAILED

    def require_file_of(self, batch: Batch) -> None:
        if not self.reads_file_of(batch):
            raise self._beyond_limit(f"not read the file of batch {batch.pk}, which can hold other entities")

    def manages(self, place: Place) -> bool:
        """Whether it may give and take the roles that hold there."""
        return self.has(Role.ADMIN) and not self.limit and (isinstance(place, Location) or not self.is_local)

    def require_manager_of(self, place: Place) -> None:
        if not self.manages(place):
            raise Forbidden("forbidden", f"This needs an admin of all of {place}, and your role is for one location.")

    def has(self, role: Role) -> bool:
        return self.role.includes(role)

    @property
    def edits_golden_records(self) -> bool:
        return self.has(Role.STEWARD) and not self.publisher

    def require(self, role: Role) -> None:
        if not self.has(role):
            holder = "this token has" if self.is_token else "you have"
            raise Forbidden("forbidden", f"This needs the role {role}, and {holder} the role {self.role}.")

    def acting_as(self, named: str | None) -> str:
        """The publisher that a call speaks for: a bound token's own, else the one that it names, else nobody."""
        if self.publisher and named and named != self.publisher:
            message = f"This token acts only as the publisher '{self.publisher}', not as '{named}'."
            raise Forbidden("wrong_publisher", message)
        return self.publisher or named or ""

    def require_unbound(self) -> None:
        if self.publisher:
            message = f"This token acts only as the publisher '{self.publisher}', and this call concerns others."
            raise Forbidden("wrong_publisher", message)

    def role_to_settle(self, load: Load) -> Role:
        """The role needed to submit or give up a load.

        Publishers decide about their own loads, and stewards about any.
        """
        return Role.PUBLISHER if self._owns(load) else Role.STEWARD

    def role_to_approve(self, batch: Batch) -> Role:
        return Role.STEWARD if batch.needs_steward else self.role_to_settle(batch.load)

    def is_submitter_of(self, batch: Batch) -> bool:
        return _person(batch.location, self.actor, Now()) in submitters_of(batch)

    def may_approve(self, batch: Batch) -> bool:
        return self.has(self.role_to_approve(batch)) and not (batch.needs_four_eyes and self.is_submitter_of(batch))

    def require_approver(self, batch: Batch) -> None:
        self.require(self.role_to_approve(batch))
        if not self.may_approve(batch):
            who = "this token, its maker or another of their tokens" if self.is_token else "you or a token of yours"
            raise Forbidden("own_batch", f"Batch {batch.pk} holds data from {who}. Another steward must approve it.")

    def role_to_cancel(self, batch: Batch) -> Role:
        """The role needed to cancel a batch: admin while it is queued or running, and otherwise as for its load."""
        return Role.ADMIN if batch.status in Batch.UNFINISHED else self.role_to_settle(batch.load)

    def _allowed(self, writes: bool) -> list[str]:
        return [*self.limit.entities, *(() if writes else self.limit.read_only)]

    def _beyond_limit(self, deed: str) -> Forbidden:
        holder = "This token is" if self.is_token else "Your role is"
        return Forbidden("wrong_entity", f"{holder} limited to {self.limit}, and may {deed}.")

    def _require_among(self, allowed: QuerySet[Any], seen: QuerySet[Any], what: str, id: int | str) -> None:
        if allowed.filter(pk=id).exists():
            return
        if seen.filter(pk=id).exists():
            raise self._beyond_limit(f"only read {what} {id}")
        raise NotFound(f"unknown_{what}", f"There is no {what} {id} among those of {self.limit}.")

    def _owns(self, load: Load) -> bool:
        if load.kind not in PUBLISHED_KINDS:
            return False
        # Systems share an open load of rows: one may open it by SQL, and another fill and submit it by REST.
        if self.is_token and load.kind == "rows" and not load.batches.exists():
            return True
        return load.actor == self.actor or load.batches.filter(actor=self.actor).exists()


def submitters_of(batch: Batch) -> set[str]:
    """Whoever had a hand in its load. A token stands for the account that made it."""
    return {_person(batch.location, actor, time) for actor, time in acts_on(batch.load)}


def _person(location: Location, actor: str, time: datetime | Now) -> str:
    token = token_behind(location, actor, time)
    if token is None:
        return actor
    # A token from `assay token create` counts as a person of its own. No account's name has a space, so the names
    # cannot clash.
    return token.created_by if Account.objects.filter(username=token.created_by).exists() else f"token {token.pk}"


def entities_of_feeds(location: Location) -> dict[str, set[str]]:
    """By feed: its own entity, and any other that its mapping reads from the same file."""
    configuration = with_mappings(get_configuration(location))
    return {
        name: {configuration.entity(feed.entity).name, *configuration.mappings.get(feed.mapping or "", ())}
        for name, feed in configuration.feeds.items()
    }


def _entity_named(location: Location, name: str) -> str:
    try:
        return get_configuration(location).entity(name).name
    except Refused as refusal:
        raise NotFound(refusal.code, refusal.message) from None
