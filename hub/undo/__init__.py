"""Takes an applied batch back."""
