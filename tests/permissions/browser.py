"""Who may see each page, and send each form."""

ROWS = []
