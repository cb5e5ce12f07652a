from typing import Any

from portal.management.base import AssayCommand
from portal.workers.supervisor import work


class Command(AssayCommand):
    help = "Run the workers alone."

    def handle(self, *args: Any, **options: Any) -> None:
        work()
