from argparse import ArgumentParser
from typing import Any

from hub.golden.channels.initial_load import finish_initial_load, publisher_states, start_initial_load
from hub.models import Batch
from hub.queues.queue import work_until
from portal.management.base import ACTOR, LocationCommand
from portal.management.terminal import print_report


class Command(LocationCommand):
    help = "Start or finish a publisher's initial load of a domain. Its channel opens with the finish."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("action", choices=["start", "finish"])
        parser.add_argument("domain")
        parser.add_argument("publisher")

    def handle(self, *args: Any, **options: Any) -> Any:
        action, domain, publisher = options["action"], options["domain"], options["publisher"]
        if action == "start":
            start_initial_load(self.location, domain, publisher)
        elif (
            batch := work_until(finish_initial_load(self.location, domain, publisher, ACTOR))
        ).status not in Batch.APPLIED:
            return print_report(batch, self.as_json)
        named = {"domain": domain, "publisher": publisher}
        state = next((state for state in publisher_states(self.location) if named.items() <= state.items()), named)
        text = f"The initial load of {publisher} into {domain} has {action}ed."
        if action == "finish" and state.get("channel"):
            text += f" Requests on its channel: {state['backlog']:,}."
        self.print_result(text, state)
        return 0
