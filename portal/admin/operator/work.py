"""The loads and batches of every tenant, to read only."""

from django.contrib import admin
from django.urls import reverse

from hub.models import Batch, Load
from portal.admin import tags, wording
from portal.admin.operator.site import OperatorAdmin, lines, link, site
from portal.admin.standing import standing_of

MESSAGES_SHOWN = 20
SEARCHED = ("=id", "actor", "location__slug", "location__tenant__slug")


def _in_portal(page: str, row: Load | Batch, text: str) -> str:
    return link(reverse(f"admin:{page}", args=[row.location.tenant.slug, row.location.slug, row.pk]), text)


@admin.register(Load, site=site)
class LoadAdmin(OperatorAdmin):
    plural = "loads"
    list_display = ("__str__", "location", "what", "status", "actor", "created_at")
    fields = (*list_display[1:], "publisher", "its_batches", "portal")
    list_filter = ("status",)
    list_select_related = ("location__tenant",)
    search_fields = (*SEARCHED, "description", "program")
    ordering = ("-id",)

    def what(self, load: Load) -> str:
        return wording.about(load)

    @admin.display(description="batches")
    def its_batches(self, load: Load) -> str:
        batches = load.batches.order_by("pk")
        return lines(link(reverse("operator:hub_batch_change", args=[each.pk]), each) for each in batches)

    def portal(self, load: Load) -> str:
        return _in_portal("load", load, f"Open it in {load.location}")


@admin.register(Batch, site=site)
class BatchAdmin(OperatorAdmin):
    plural = "batches"
    list_display = ("__str__", "location", "what", "outcome", "actor", "submitted_at")
    fields = (*list_display[1:], "job", "finished_at", "rows", "first_messages", "portal")
    list_filter = ("status",)
    list_select_related = ("location__tenant", "load")
    search_fields = (*SEARCHED, "load__description", "load__program")
    ordering = ("-id",)

    def what(self, batch: Batch) -> str:
        return wording.about(batch.load)

    @admin.display(ordering="status")
    def outcome(self, batch: Batch) -> str:
        return tags.badge(standing_of(batch)["standing"])

    def rows(self, batch: Batch) -> str:
        return lines(
            f"{entity}: " + ", ".join(f"{name} {count:,}" for name, count in counts.items() if count)
            for entity, counts in batch.counts.items()
        )

    def first_messages(self, batch: Batch) -> str:
        messages = batch.messages.order_by("position")[:MESSAGES_SHOWN]
        return lines(f"{each.level} {each.code}: {each.message}" for each in messages)

    def portal(self, batch: Batch) -> str:
        return _in_portal("batch", batch, "The whole report")
