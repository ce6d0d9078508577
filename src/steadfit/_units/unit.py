"""A unit as plain data. This is the one module that calls Pint, which it imports on first use."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from steadfit._errors import SteadfitError

# Exponents that differ by less than this are the same.
TOLERANCE = 1e-9
# An exponent that is typed without its sign, as in m/s2 or kg m-3.
_BARE_EXPONENT = re.compile(r"(?<=[A-Za-z])(-?\d)(?![\w.])")
# Degrees of one size, which cancel in a product, by the offset between the first two.
DEGREES = {
    273.15: ("kelvin", "degree_Celsius", "delta_degree_Celsius"),
    459.67: ("degree_Rankine", "degree_Fahrenheit", "delta_degree_Fahrenheit"),
}


@dataclass(frozen=True)
class Unit:
    """A value in this unit is `factor` × (value + `offset`) in SI. The default is a pure number."""

    powers: Mapping[str, float] = field(default_factory=dict)  # by Pint's names, with prefixes
    dimension: Mapping[str, float] = field(default_factory=dict)
    factor: float = 1.0
    offset: float = 0.0  # 273.15 for °C

    @property
    def is_one(self) -> bool:
        return not self.dimension and math.isclose(self.factor, 1)

    def __str__(self) -> str:
        """Such as `mg/(L·h)`, which Pint reads back."""
        if self.is_one and len(self.powers) != 1:
            return "1"
        above = [_raised(name, power) for name, power in self.powers.items() if power > 0]
        below = [_raised(name, -power) for name, power in self.powers.items() if power < 0]
        numerator, denominator = "·".join(above) or "1", "·".join(below)
        if len(below) > 1:
            return f"{numerator}/({denominator})"
        return f"{numerator}/{denominator}" if below else numerator


PURE = Unit()


@dataclass(frozen=True)
class TableUnits:
    columns: Mapping[str, Unit]  # any other column is a pure number
    target: Unit

    def of(self, column: str) -> Unit:
        return self.columns.get(column, PURE)


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()


def _raised(name: str, power: float) -> str:
    symbol = _registry().get_symbol(name)
    if name.endswith("liter"):  # Pint's l looks like a 1
        symbol = f"{symbol[:-1]}L"
    return symbol if math.isclose(power, 1) else f"{symbol}^{power:.4g}"


def unit_of_powers(powers: Mapping[str, float]) -> Unit:
    """The product of those powers of named units. In it, a degree Celsius is a difference."""
    powers = dict(powers)
    for names in DEGREES.values():
        alike = [name for name in names if name in powers]
        if len(alike) > 1 and abs(total := sum(map(powers.pop, alike))) > TOLERANCE:
            powers[alike[0]] = total
    dimension: dict[str, float] = {}
    factor = 1.0
    for name, power in powers.items():
        factor *= float(_registry().get_base_units(name, check_nonmult=False)[0]) ** power
        for base, exponent in _registry().get_dimensionality(name).items():
            dimension[base] = dimension.get(base, 0.0) + power * exponent
    kept = {base: exponent for base, exponent in dimension.items() if abs(exponent) > TOLERANCE}
    return Unit(powers, kept, factor)


def read_unit(text: str) -> Unit:
    """A unit as Pint writes it; `-` is a pure number."""
    typed = "1" if text.strip() == "-" else _BARE_EXPONENT.sub(r"^\1", text.strip())
    try:
        quantity = _registry().Quantity(0.0, _registry().parse_units(typed))
        zero = float(quantity.to_base_units().magnitude)
        unit = unit_of_powers({name: float(power) for name, power in quantity.unit_items()})
    except Exception as error:  # Pint's parser lets errors of many kinds through
        raise SteadfitError(f"{text!r} is not a unit that Pint knows") from error
    if zero and set(unit.dimension) != {"[temperature]"}:
        raise SteadfitError(f"{text!r} is a logarithm, which has no powers")
    return Unit(unit.powers, unit.dimension, unit.factor, round(zero / unit.factor, 9))
