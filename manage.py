#!/usr/bin/env python
"""The same as the command `assay`."""

from portal.cli import main

if __name__ == "__main__":
    main()
