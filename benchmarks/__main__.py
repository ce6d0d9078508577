"""Run a study. It resumes from its result file; delete that file to measure afresh."""

from argparse import ArgumentParser
from contextlib import nullcontext
from pathlib import Path

from benchmarks import (
    app,
    calibration,
    classes,
    compare,
    cores,
    coverage,
    defaults,
    differences,
    evaluation,
    families,
    honesty,
    laws,
    named_laws,
    nist,
    pmlb,
    questions,
    real_curves,
    repeated,
    series,
    size,
    speed,
    suites,
    tlgp,
    transfer,
    untuned,
    vrgp,
)
from benchmarks.runner import RESULTS, Options
from steadfit._service.cluster import on_cluster

STUDIES = {
    "pmlb": pmlb.main,
    "pmlb-1000": pmlb.larger,
    "tables": suites.tables,
    "untuned-tables": suites.untuned,
    "stability": suites.stability,
    "pairs": suites.pairs,
    "families": families.main,
    "classes": classes.main,
    "series": series.main,
    "time": series.trials,
    "honesty": honesty.main,
    "defaults": defaults.main,
    "defaults-real": defaults.real,
    "calibration": calibration.main,
    "laws": laws.main,
    "units": laws.with_units,
    "untuned": untuned.main,
    "curves": laws.curves,
    "named-laws": named_laws.main,
    "real-curves": real_curves.main,
    "nist": nist.main,
    "nist-search": nist.search,
    "coverage": coverage.main,
    "questions": questions.main,
    "random-auto": repeated.choices,
    "plates": repeated.plates,
    "transfer": transfer.main,
    "sources": transfer.each_source,
    "differences": differences.main,
    "check": differences.check,
    "speed": speed.main,
    "fit-times": speed.fits,
    "limit": evaluation.limit,
    "extremes": size.extremes,
    "app": app.main,
    "cores": cores.main,
    "vectors": cores.vectors,
    "evaluation": evaluation.main,
    "size": size.main,
    "vrgp": vrgp.main,
    "vrgp-noise": vrgp.noise,
    "vrgp-auto": vrgp.automatic,
    "definitions": vrgp.definitions,
    "tlgp": tlgp.main,
    "tlgp-readings": tlgp.readings,
    "tlgp-pairs": tlgp.pairs,
}

common = ArgumentParser(add_help=False)
common.add_argument("--data", type=Path, default=Path("data"), help="see docs/benchmarks.md")
common.add_argument("--results", type=Path, default=RESULTS, help="the folder of result files")
common.add_argument("--methods", nargs="+", help="only these methods")
common.add_argument("--seeds", type=int, help="how many seeds, from 0; or turns, if timed")
common.add_argument("--release", type=Path, help="another checkout, to time this one against")
common.add_argument("--jobs", type=int, default=1, help="processes; use 1 where time is measured")
common.add_argument("--scheduler", metavar="ADDRESS", help="run the cases on this Dask cluster")

parser = ArgumentParser("python -m benchmarks", description=__doc__)
studies = parser.add_subparsers(dest="study", metavar="STUDY", required=True)
compare.add_arguments(studies.add_parser("compare", help=compare.__doc__))
for name, study in STUDIES.items():
    studies.add_parser(name, parents=[common], help=study.__doc__.replace("%", "%%"))


def main() -> str:
    asked = parser.parse_args()
    if asked.study == "compare":
        return compare.main(asked)
    options = Options(
        asked.data, asked.results, asked.methods, asked.seeds, asked.jobs, asked.release
    )
    # Off a cluster, studies use processes as the library does, where the command takes threads.
    with on_cluster(asked.scheduler) if asked.scheduler else nullcontext():
        return STUDIES[asked.study](options).round(3).to_string()


if __name__ == "__main__":
    print(main())
