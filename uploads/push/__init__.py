"""Tells other systems: webhooks and pushed channels, as the Standard Webhooks specification has them."""
