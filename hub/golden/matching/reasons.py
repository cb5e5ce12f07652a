"""Why two contributions match, in words."""

from collections.abc import Mapping
from typing import Any


def describe(reason: Mapping[str, Any]) -> str:
    if "belongs" in reason:
        return "It was made for this golden record, or was linked to it before."
    if "answered" in reason:
        return "A steward answered that they are the same."
    if "rule" in reason:
        return f"Rule {reason['rule']} matched on {', '.join(reason['fields'])}."
    weights = {field: weight for field, weight in reason["weights"].items() if weight is not None}
    listed = ", ".join(f"{field} {weights[field]:+.1f}" for field in sorted(weights, key=lambda field: -weights[field]))
    doubt = f" Not linked unasked: {reason['doubt']}." if reason.get("doubt") else ""
    return f"Match probability {min(reason['probability'], 0.999):.1%}, from these weights: {listed}.{doubt}"
