"""Label selectors, in the form of `matchLabels` and `matchExpressions`."""

from collections.abc import Mapping

from .api import KubeObject


def matches(selector: KubeObject, labels: Mapping[str, str] | None) -> bool:
    labels = labels or {}
    if not (selector.matchLabels or {}).items() <= labels.items():
        return False
    for rule in selector.matchExpressions or []:
        found = labels.get(rule.key) in rule.values if rule.values else rule.key in labels
        if found != (rule.operator in ("In", "Exists")):
            return False
    return True


def as_text(selector: KubeObject) -> str:
    """In the syntax of kubectl and the API."""
    terms = [f"{key}={value}" for key, value in (selector.matchLabels or {}).items()]
    return ",".join(terms + [rule_as_text(rule) for rule in selector.matchExpressions or []])


def rule_as_text(rule: KubeObject) -> str:
    if rule.values:
        return f"{rule.key} {rule.operator.lower()} ({','.join(rule.values)})"
    return str(rule.key) if rule.operator == "Exists" else f"!{rule.key}"
