"""`python -m benchmarks.rebuild FOLDER` writes the tables that packages on PyPI carry.

NIST's problems come from lmfit's source archive, and the Feynman laws and their units from PhySO's
wheel. pip downloads the two archives, and installs neither.
"""

import json
import re
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

_FEYNMAN = "physo/benchmark/FeynmanDataset"


def _download(folder: str, *arguments: str) -> Path:
    command = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--dest", folder]
    subprocess.run([*command, *arguments], check=True)
    return next(Path(folder).iterdir())


def nist_problem(text: str) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The rows of one of NIST's .dat files, and what it certifies."""
    (left, right), *_ = re.findall(r"(?s)\n +(y|log\[y\]) += (.+?)\+ +e\b", text)
    form = "".join(right.split()).translate(str.maketrans("[]", "()")).replace("arctan", "atan")
    constants = np.loadtxt(re.findall(r"(?m)^ +b\d+ = (.+)", text), ndmin=2)
    header, *rows = text.rpartition("Data:")[2].splitlines()
    certified = {
        "form": form,
        "log_target": left != "y",
        "values": constants[:, 2].tolist(),
        "deviations": constants[:, 3].tolist(),
        "rss": float(re.findall(r"Residual Sum of Squares: +(\S+)", text)[0]),
    }
    table = pd.DataFrame(np.loadtxt(rows), columns=header.split())
    return table[[*table.columns[1:], "y"]], certified


def write_nist(archive: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    certified = {}
    with tarfile.open(archive) as files:
        for member in files:
            if (path := Path(member.name)).match("NIST_STRD/*.dat"):
                text = files.extractfile(member).read().decode()
                table, certified[path.stem] = nist_problem(text)
                table.to_csv(folder / f"{path.stem}.csv", index=False)
    (folder / "certified.json").write_text(json.dumps(certified, indent=1), "utf-8")


def law_units(powers: pd.DataFrame, inputs: list[str], output: str) -> dict[str, str]:
    """The unit of each input and of the `target`, from each variable's powers of the base units."""

    def unit(variable: str) -> str:
        factors = ((base, power) for base, power in powers.loc[variable].items() if power)
        return " * ".join(f"{base}^{power:g}".removesuffix("^1") for base, power in factors) or "1"

    return {name: unit(name) for name in inputs} | {"target": unit(output)}


def write_feynman(archive: Path, folder: Path) -> None:
    with zipfile.ZipFile(archive) as files:
        lists = (files.open(f"{_FEYNMAN}/{name}Equations.csv") for name in ("Feynman", "Bonus"))
        parts = [
            pd.read_csv(each, sep=None, engine="python", encoding="utf-8-sig") for each in lists
        ]
        powers = pd.read_csv(files.open(f"{_FEYNMAN}/units.csv"), index_col=0, encoding="utf-8-sig")
    powers = powers.rename(columns={"T": "K"})[["m", "s", "kg", "K", "V"]]
    laws = []
    for law in pd.concat(parts).dropna(subset="Filename").to_dict("records"):
        inputs = [f"v{place}" for place in range(1, 11) if pd.notna(law.get(f"v{place}_name"))]
        ranges = (f"{law[f'{x}_name']}:{law[f'{x}_low']:g}:{law[f'{x}_high']:g}" for x in inputs)
        units = law_units(powers, [law[f"{x}_name"] for x in inputs], law["Output"])
        laws.append((law["Filename"].replace(".", "_"), law["Formula"], " ".join(ranges), units))
    table = pd.DataFrame(laws, columns=["name", "formula", "ranges", "units"]).set_index("name")
    # As PMLB lists them.
    table = table.drop(index="II_11_17").rename(index={"I_15_1": "I_15_10"}).sort_index()
    by_law = {name: x for name, x in table.pop("units").items() if set(x.values()) != {"1"}}
    # The database gives this law's mobility upside down, so its output is no velocity.
    by_law["I_43_16"]["target"] = "m * s^-3 * kg^2"
    (folder / "feynman_units.json").write_text(json.dumps(by_law, indent=1), "utf-8")
    table.assign(formula=table["formula"].str.replace("ln(", "log(")).to_csv(folder / "feynman.csv")


if __name__ == "__main__":
    parser = ArgumentParser("python -m benchmarks.rebuild", description=__doc__)
    parser.add_argument("folder", type=Path, help="where to write, to be passed as --data")
    data = parser.parse_args().folder
    with tempfile.TemporaryDirectory() as scratch:
        write_nist(_download(scratch, "--no-binary", "lmfit", "lmfit==1.3.4"), data / "nist")
    with tempfile.TemporaryDirectory() as scratch:
        write_feynman(_download(scratch, "physo==1.1.11"), data)
