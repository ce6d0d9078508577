"""A ladder as JSON data, and back."""

from dataclasses import asdict
from itertools import pairwise
from typing import Any

from steadfit._results.assessment import TRANSFER_VERDICTS, VERDICTS, Assessment, Transfer
from steadfit._results.equation_json import dump_equation, parse_equation
from steadfit._results.fields import expect, one_of, real, texts
from steadfit._results.intervals import Intervals
from steadfit._results.ladder import Ladder, Rung


def dump_ladder(ladder: Ladder) -> list[dict[str, Any]]:
    return [
        {
            "formula": dump_equation(rung.equation),
            "r2": rung.r2,
            "rmse": rung.rmse,
            "assessment": asdict(rung.assessment),
            "intervals": vars(rung.intervals),
        }
        for rung in ladder.rungs
    ]


def parse_ladder(data: Any, chosen_terms: int) -> Ladder:
    rungs = tuple(
        Rung(
            parse_equation(rung["formula"]),
            real(rung["r2"]),
            real(rung["rmse"]),
            _assessment(rung["assessment"]),
            _intervals(rung["intervals"]),
        )
        for rung in expect(data, list)
    )
    if chosen_terms not in [rung.terms for rung in rungs]:
        raise ValueError("the formula is not on the ladder")
    return Ladder(rungs, chosen_terms)


def _assessment(data: Any) -> Assessment:
    return Assessment(
        real(data["r2"]),
        real(data["r2_spread"]),
        real(data["rmse"]),
        {expect(name, str): real(r2) for name, r2 in expect(data["baselines"], dict).items()},
        one_of(data["verdict"], tuple(VERDICTS)),
        None if data["transfer"] is None else _transfer(data["transfer"]),
        [expect(row, int) for row in expect(data["suspect_rows"], list)],
        list(texts(data["notes"])),
    )


def _transfer(data: Any) -> Transfer:
    verdict = one_of(data["verdict"], TRANSFER_VERDICTS)
    return Transfer(verdict, real(data["rmse_alone"]), real(data["rmse_with_source"]))


def _intervals(data: Any) -> Intervals:
    ranks = tuple(expect(rank, int) for rank in expect(data["ranks"], list))
    errors = tuple(map(real, expect(data["errors"], list)))
    if not 0 < len(ranks) == len(errors) or any(a >= b for a, b in pairwise((0, *ranks, 2**53))):
        raise ValueError("the intervals' ranks do not rise, or do not match their errors")
    return Intervals(expect(data["relative"], bool), ranks, errors)
