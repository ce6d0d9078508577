"""Run a study. It resumes from its result file; delete that file to measure afresh."""

from argparse import ArgumentParser, RawDescriptionHelpFormatter
from contextlib import nullcontext
from pathlib import Path

from benchmarks import (
    calibration,
    cores,
    coverage,
    evaluation,
    families,
    honesty,
    laws,
    named_laws,
    nist,
    pmlb,
    real_curves,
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
    "stability": suites.stability,
    "pairs": suites.pairs,
    "families": families.main,
    "series": series.main,
    "time": series.trials,
    "honesty": honesty.main,
    "calibration": calibration.main,
    "laws": laws.main,
    "untuned": untuned.main,
    "curves": laws.curves,
    "named-laws": named_laws.main,
    "real-curves": real_curves.main,
    "nist": nist.main,
    "nist-search": nist.search,
    "coverage": coverage.main,
    "transfer": transfer.main,
    "strategies": transfer.each_strategy,
    "speed": speed.main,
    "cores": cores.main,
    "vectors": cores.vectors,
    "evaluation": evaluation.main,
    "size": size.main,
    "vrgp": vrgp.main,
    "vrgp-noise": vrgp.noise,
    "tlgp": tlgp.main,
}

parser = ArgumentParser(
    "python -m benchmarks",
    description=__doc__,
    epilog="\n".join(f"{name:14}{study.__doc__}" for name, study in STUDIES.items()),
    formatter_class=RawDescriptionHelpFormatter,
)
parser.add_argument("study", choices=STUDIES)
parser.add_argument("--data", type=Path, default=Path("data"), help="see docs/benchmarks.md")
parser.add_argument("--results", type=Path, default=RESULTS, help="the folder of result files")
parser.add_argument("--methods", nargs="+", help="only these methods")
parser.add_argument("--seeds", type=int, help="how many seeds, from 0")
parser.add_argument("--jobs", type=int, default=1, help="processes; use 1 where time is measured")
parser.add_argument("--scheduler", metavar="ADDRESS", help="run the cases on this Dask cluster")

if __name__ == "__main__":
    arguments = vars(parser.parse_args())
    address = arguments.pop("scheduler")
    # Off a cluster, studies use processes as the library does, where the command takes threads.
    with on_cluster(address) if address else nullcontext():
        print(STUDIES[arguments.pop("study")](Options(**arguments)).round(3).to_string())
