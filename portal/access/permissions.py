"""Who may do what. Pages and REST calls each name the least role that opens them, and ask here for the rest."""

from dataclasses import dataclass

from hub.errors import Forbidden
from hub.models import Batch, Load
from portal.models import Role, Token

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

    @classmethod
    def of_token(cls, token: Token) -> "Rights":
        return cls(token.actor, Role(token.role), token.publisher, is_token=True)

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
        """To submit a load or give it up. Publishers decide about their own loads, and stewards about any."""
        return Role.PUBLISHER if self._owns(load) else Role.STEWARD

    def role_to_approve(self, batch: Batch) -> Role:
        return Role.STEWARD if batch.needs_steward else self.role_to_settle(batch.load)

    def role_to_cancel(self, batch: Batch) -> Role:
        """Stopping a batch in its queue is an admin's act. One that waits for a decision goes with its load."""
        return Role.ADMIN if batch.status in Batch.UNFINISHED else self.role_to_settle(batch.load)

    def _owns(self, load: Load) -> bool:
        if load.kind not in PUBLISHED_KINDS:
            return False
        # Systems share an open load of rows: one may open it by SQL, and another fill and submit it by REST.
        if self.is_token and load.kind == "rows" and not load.batches.exists():
            return True
        return load.actor == self.actor or load.batches.filter(actor=self.actor).exists()
