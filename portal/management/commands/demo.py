from typing import Any

from portal.management.commands import serve
from portal.management.demo import ACCOUNT, prepare_demo


class Command(serve.Command):
    help = "Load the examples into the tenant `demo`, and serve them. Each start gives its account a new password."

    def handle(self, *args: Any, **options: Any) -> None:
        self.stderr.write("Preparing the demo ...", style_func=str)
        self.password = prepare_demo()
        super().handle(*args, **options)

    def announce(self, host: str, port: int) -> None:
        url = serve.address(host, port)
        self.print_result(
            f"Address:  {url}\nAccount:  {ACCOUNT}\nPassword: {self.password}\nCtrl-C stops the server.",
            {"url": url, "account": ACCOUNT, "password": self.password},
        )
        self.stdout.flush()
