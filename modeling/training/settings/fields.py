"""Declaring a setting with its limits and help, and checking a value against them."""

import re
from collections.abc import Mapping
from configparser import RawConfigParser
from dataclasses import Field, dataclass, field, fields
from typing import Any

from msod_site.errors import UserError

MOST_STEPS = 10_000_000


def setting(default: Any, label: str, help_text: str, **rules: Any) -> Any:
    return field(default=default, metadata={"label": label, "help": help_text, **rules})


def steps_setting(
    default: int | None, help_text: str = "How many times the weights are updated."
) -> Any:
    return setting(default, "Steps", help_text, low=1, high=MOST_STEPS)


def batch_setting(default: int, help_text: str) -> Any:
    return setting(default, "Batch size", help_text, low=1, high=256)


def rate_setting(default: float | None, help_text: str) -> Any:
    return setting(default, "Learning rate", help_text, low=1e-9, high=1.0)


@dataclass(frozen=True, kw_only=True)
class Settings:
    seed: int = setting(
        0, "Seed", "On a CPU, the same seed gives the same weights.", low=0, high=2**31 - 1
    )


def parse_settings[Kind: Settings](kind: type[Kind], given: Mapping[str, Any]) -> Kind:
    """Settings from text or JSON values. What is missing, blank or None keeps its default."""
    known = {each.name: each for each in fields(kind)}
    if unknown := sorted(given.keys() - known.keys()):
        raise UserError(
            f"This recipe has no setting “{unknown[0]}”. Its settings are {', '.join(known)}."
        )
    chosen = {name: value for name, value in given.items() if value not in (None, "")}
    return kind(**{name: parse_setting(known[name], value) for name, value in chosen.items()})


def parse_setting(described: Field[Any], value: Any) -> Any:
    rules = described.metadata
    if described.name == "bands":
        return _parse_bands(value)
    if described.type is bool:
        return _parse_switch(rules, value)
    if "choices" not in rules:
        return _parse_number(rules, value)
    if (choice := str(value).strip().lower()) not in rules["choices"]:
        raise UserError(f"{rules['label']} must be {' or '.join(rules['choices'])}, not “{value}”.")
    return choice


def _parse_switch(rules: Mapping[str, Any], value: Any) -> bool:
    if (state := RawConfigParser.BOOLEAN_STATES.get(str(value).strip().lower())) is None:
        raise UserError(f"{rules['label']} must be yes or no, not “{value}”.")
    return state


def _parse_number(rules: Mapping[str, Any], value: Any) -> float:
    low, high, unit = rules["low"], rules["high"], rules.get("unit")
    kind = "a whole number" if isinstance(low, int) else "a number"
    wanted = f"a multiple of {unit}" if unit else kind
    refusal = UserError(f"{rules['label']} must be {wanted} from {low} to {high}, not “{value}”.")
    try:
        number = float(str(value))  # R writes 100000 as 1e+05, and pandas as 100000.0.
    except ValueError:
        raise refusal from None
    if not low <= number <= high or type(low)(number) != number or (unit and number % unit):
        raise refusal
    return int(number) if isinstance(low, int) else number


def _parse_bands(value: Any) -> tuple[int, ...]:
    parts = re.findall(r"[^\s,;\[\]]+", value) if isinstance(value, str) else list(map(str, value))
    numbers = all(re.fullmatch(r"[1-9][0-9]{0,5}", part) for part in parts)
    if len(parts) not in (0, 3, 4) or not numbers:
        raise UserError(
            "Name three bands for the first branch and, if you like, one for the second, "
            f"counting from 1, as in 5,3,1,8. “{','.join(parts)}” doesn't."
        )
    return tuple(map(int, parts))
