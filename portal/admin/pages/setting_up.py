"""Set up: the configuration as forms, the code lists that stewards keep too, and the proposal for a file."""

import tomllib
from dataclasses import replace
from typing import Any

from django.contrib.messages import WARNING
from django.http import HttpResponse

from hub.batches.loads import get_load
from hub.config.editing import Edit, edited
from hub.config.problems import InvalidConfiguration
from hub.config.shapes import value_at
from hub.errors import NotFound, Refused, WrongState
from hub.models import Load
from hub.schema.encodings import known_encoding
from hub.upkeep.configure import show
from portal.admin.pages import batches
from portal.admin.paging import number
from portal.admin.setup.forms import MemberForm, SettingsForm
from portal.admin.setup.places import Place
from portal.admin.setup.proposal_form import ProposalForm
from portal.admin.setup.saving import CHANGED_MEANWHILE, save_if_seen
from portal.admin.site import Visit, page
from portal.models import Role
from uploads.config.document import with_mappings
from uploads.loading.upload import stored_file, submit_received

GROUPS = {
    "Model": ("entities", "domains", "lists"),
    "Data in": ("mappings", "feeds", "jobs", "continuous_loads"),
    "Other systems": ("connections", "webhooks", "exports"),
}
"""How the overview groups the sections. Any other comes last."""


@page("setup/", get=Role.ADMIN)
def setup(visit: Visit) -> HttpResponse:
    parts = _place(visit, []).parts
    groups = {title: [parts.pop(name) for name in names] for title, names in GROUPS.items()}
    return visit.render(
        "setup/overview", "Set up", groups=groups | {"This location": parts.values()}, form_page="setting"
    )


@page("setup/form/", get=Role.ADMIN, post=Role.ADMIN)
def setting(visit: Visit) -> HttpResponse:
    return _form_page(visit, "setting", "setup")


@page("lists/", get=Role.STEWARD)
def code_lists(visit: Visit) -> HttpResponse:
    return visit.render("setup/lists", "Code lists", part=_place(visit, ["lists"]), form_page="code_list")


@page("lists/form/", get=Role.STEWARD, post=Role.STEWARD)
def code_list(visit: Visit) -> HttpResponse:
    if visit.request.GET.getlist("at")[:1] != ["lists"]:
        raise NotFound("unknown_setting", "There is no such code list.")
    return _form_page(visit, "code_list", "code_lists")


@page("upload/<int:id>/proposal/", get=Role.ADMIN, post=Role.ADMIN)
def proposal(visit: Visit, id: int) -> HttpResponse:
    from uploads.suggest.propose import propose, taken_names  # Late, because it imports Polars.

    visit.rights.require_unlimited()
    load, configuration = get_load(visit.location, id), with_mappings(visit.configuration)
    if load.kind != "file" or load.status != Load.Status.OPEN:
        raise WrongState("load_closed", f"{load} is no upload that still waits. Upload the file again.")
    stored = stored_file(load)
    with stored.on_disk() as path:
        proposals = propose(visit.location, configuration, path, stored.name, encoding=_encoding(visit))
    largest = max(proposals, key=lambda each: each.rows)
    chosen = next((each for each in proposals if each.sheet == visit.query("sheet")), largest)
    form, shown = ProposalForm(chosen, taken_names(configuration), visit.posted), {}
    if form.is_valid():
        corrected = form.corrected()
        try:
            waiting = save_if_seen(visit, edited(_text(visit), corrected.edits()))
        except InvalidConfiguration as invalid:
            form.add_error(None, [problem.message for problem in invalid.problems])
        else:
            if waiting is None:
                options: dict[str, Any] = {"entity": corrected.name, "mapping": corrected.name, "preview": True}
                return batches.show(visit, submit_received(load, actor=visit.actor, by_steward=True, **options))
            shown = waiting
    context: dict[str, Any] = {"load": load, "form": form, "proposal": chosen, "proposals": proposals}
    return visit.render("setup/proposal", "A new kind of record", **context, **shown)


def _encoding(visit: Visit) -> str | None:
    return known_encoding(name) if (name := visit.query("encoding")) else None


def _text(visit: Visit) -> str:
    return show(visit.location, visit.configuration.version)


def _place(visit: Visit, keys: list[str], version: int | None = None) -> Place:
    text = _text(visit) if version is None else show(visit.location, version)
    return Place.at(with_mappings(visit.configuration), tomllib.loads(text), keys)


def _form_page(visit: Visit, form_page: str, overview: str) -> HttpResponse:
    keys, posted = visit.request.GET.getlist("at"), visit.posted
    if not keys:
        return visit.redirect(overview)
    # A form is compared with the version at which it was opened, so it never puts back what someone else has changed.
    version = visit.configuration.version if posted is None else number(posted.get("version", ""))
    current = _place(visit, keys)
    place = current if version == visit.configuration.version else _place(visit, keys, version)
    removing = posted is not None and ("remove" in posted or ("removing" in posted and "save" in posted))
    given = None if removing else posted
    form = MemberForm(place, given, visit.query("do")) if place.is_collection else SettingsForm(place, given)

    def address(of: Place) -> str:
        return f"{visit.url(form_page)}?{of.query}" if of.path else visit.url(overview)

    shown: dict[str, Any] | None = {}
    if (removing and not place.is_collection) or form.is_valid():
        try:
            edits = [_removal(current)] if removing else form.edits()
            if place is not current:
                _refuse_clash(place, current, form, edits)
            shown = save_if_seen(visit, edited(_text(visit), edits))
        except InvalidConfiguration as invalid:
            _show_problems(form, invalid, removing)
    if shown is None:
        # A new entity, domain or mapping has lists of its own to fill next.
        is_new = place.is_collection and len(place.path) == 1 and form.place.collections
        return visit.go(address(replace(place, path=form.path) if is_new else place.owner))
    if shown and place is not current:
        visit.say(CHANGED_MEANWHILE, WARNING)
    return visit.render(
        "setup/form",
        f"New {place.noun}" if place.is_collection else place.title,
        place=place,
        form=form,
        version=version,
        removing=removing,
        form_page=form_page,
        back=(address(place.owner), place.owner.title if place.owner.path or overview == "setup" else "Code lists"),
        **shown,
    )


def _removal(place: Place) -> Edit:
    """The edit that removes this place. Removing a mapping's last entity removes the mapping too."""
    is_of_mapping = place.path[0] == "mappings" and len(place.path) == 3
    is_last = is_of_mapping and len(value_at(place.document, place.path[:2])) == 1
    return (place.path[:2] if is_last else place.path), None


def _refuse_clash(opened: Place, current: Place, form: SettingsForm, edits: list[Edit]) -> None:
    """Refuse edits that clash with a newer version: a list's items may have moved, or a new name may be taken."""
    for path, _ in edits:
        positions = [depth for depth, key in enumerate(path) if isinstance(key, int)]
        if positions or isinstance(form, MemberForm) or not opened.shape.models or path[-1] == "steps":
            whole = path[: positions[0]] if positions else path
            if value_at(opened.document, whole) != value_at(current.document, whole):
                raise WrongState("configuration_changed", "Someone changed this while you were editing. Look again.")


def _show_problems(form: SettingsForm, invalid: InvalidConfiguration, removing: bool) -> None:
    if removing:
        # The names to choose from are advice for someone who is editing that other setting.
        causes = " ".join(problem.message.partition(" Choose from")[0] for problem in invalid.problems)
        raise Refused("still_needed", f"It cannot be removed yet. First change or remove what would break: {causes}")
    for problem in invalid.problems:
        form.add_problem(problem)
