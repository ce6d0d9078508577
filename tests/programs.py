"""The real programs that run our exports. A test that lacks one is skipped, except in CI."""

import os
import shutil
import sqlite3
import subprocess
from contextlib import closing

import duckdb
import openpyxl
import pandas as pd
import psycopg
import pytest
from selenium import webdriver


def needed(found, what):
    if not found:
        (pytest.fail if os.environ.get("STEADFIT_SKIP_NOTHING") else pytest.skip)(f"needs {what}")
    return found


def program(name):
    return needed(shutil.which(name), name)


def run_sql(dialect, expression, frame):
    """Whole numbers go into INTEGER columns, where a careless division would be whole too."""
    if dialect == "postgres":
        address = needed(os.environ.get("STEADFIT_POSTGRES"), "a server's URL in STEADFIT_POSTGRES")
        connection = psycopg.connect(address, cursor_factory=psycopg.RawCursor)
    else:
        connection = sqlite3.connect(":memory:") if dialect == "sqlite" else duckdb.connect()

    def kind(column):
        if pd.api.types.is_bool_dtype(column):
            return "BOOLEAN"
        if not pd.api.types.is_numeric_dtype(column):
            return "TEXT"
        whole = (column.dropna() % 1 == 0).all() and not (column.abs() >= 2**31).any()
        return "INTEGER" if whole else "DOUBLE PRECISION"

    columns = ", ".join('"' + name.replace('"', '""') + f'" {kind(frame[name])}' for name in frame)
    slots = ", ".join(
        f"${n}" if dialect == "postgres" else "?" for n in range(1, frame.shape[1] + 2)
    )
    with closing(connection):
        connection.execute(f"CREATE TEMPORARY TABLE t (place INTEGER, {columns})")
        for place, row in enumerate(frame.astype(object).where(frame.notna(), None).to_numpy()):
            connection.execute(f"INSERT INTO t VALUES ({slots})", [place, *row])
        return [
            float("nan" if x is None else x)
            for (x,) in connection.execute(f"SELECT {expression} FROM t ORDER BY place").fetchall()
        ]


def put(cell, value):
    cell.value = None if pd.isna(value) else value
    if isinstance(cell.value, str):
        cell.data_type = "s"


def recalculated(book, folder):
    """openpyxl saves no results, so every value that comes back is LibreOffice's own."""
    book.save(folder / "edited.xlsx")
    profile = f"-env:UserInstallation={(folder.parent / 'office').as_uri()}"
    arguments = profile, "--headless", "--convert-to", "xlsx", "--outdir", "done", "edited.xlsx"
    subprocess.run([program("soffice"), *arguments], cwd=folder, check=True, capture_output=True)
    return openpyxl.load_workbook(folder / "done" / "edited.xlsx", data_only=True)


def compile_latex(blocks, folder):
    body = "".join(f"\\[{block}\\]\n" for block in blocks)
    preamble = r"\documentclass{article}\usepackage{amsmath}\begin{document}"
    (folder / "formula.tex").write_text(f"{preamble}\n{body}\\end{{document}}")
    command = [program("pdflatex"), "-halt-on-error", "-no-shell-escape", "formula.tex"]
    return subprocess.run(
        command, cwd=folder, capture_output=True, stdin=subprocess.DEVNULL, check=False
    )


def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    for flag in (
        "headless",
        "disable-gpu",
        "disable-quic",
        "no-first-run",
        "disable-sync",
        "disable-background-networking",
        "disable-component-update",
    ):
        options.add_argument(f"--{flag}")
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    return webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver")))
