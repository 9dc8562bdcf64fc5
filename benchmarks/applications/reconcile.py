"""Sets the revenue that `init` finds beside what each application says that it earned."""

import json
import math
import shutil
import subprocess
import sys
import venv

from platformdirs import user_cache_path
from rich.console import Console
from rich.table import Table

from benchmarks.measure import ENVIRONMENT

CACHE = user_cache_path("userlore") / "benchmarks"
BASES = ("net", "gross")
#: On SQLite, Oscar stores fractions of a cent and rounds each line as it reads it, so a sum in SQL is cents off.
ROUNDING = 1e-5
COMMON = ["Django==5.2.20", "time-machine==3.6.0"]
#: What each filler needs, with the application first.
REQUIREMENTS = {
    "oscar": ["django-oscar==4.2.1", "sorl-thumbnail==13.5.1"],
    "djstripe": ["dj-stripe==2.11.0", "stripe==15.6.2"],
    "plans": ["django-plans==2.8.2"],
    "pretix": ["pretix==2026.10.1"],
}


def applications(options):
    table = Table("Application", "Truth", "Revenue found", "True guests", "Guests found", "Given the truth", box=None)
    questions = []
    for name, requirements in REQUIREMENTS.items():
        label = requirements[0].replace("==", " ")
        folder = fill(name, requirements)
        truth = json.loads((folder / "truth.json").read_text())
        database = folder / "db.sqlite3"
        found = init(database)
        settled = is_right(found, truth) and not found["open_choices"] and found.get("money") != "open"
        given = [] if settled else [init(database, "--revenue", f"{truth[basis]:.2f}") for basis in BASES]
        table.add_row(
            label,
            "\n".join(f"{figure(truth[basis])} {basis}" for basis in BASES),
            verdict(found, truth),
            f"{figure(truth['guests'])}\n{figure(truth['guests_gross'])}",
            figure(found["totals"].get("guest_revenue")),
            "\n".join(verdict(each, truth) for each in given),
        )
        questions += [f"{label} asks: {choice['question']}" for choice in found["open_choices"]]
    Console(width=120, markup=False).print(table, *questions, f"The databases are in {CACHE}.", sep="\n")


def fill(name, requirements):
    """Gives the folder with a fresh database and its truth. The application's environment is kept between runs."""
    environment, folder = CACHE / name / "venv", CACHE / name / "filled"
    venv.create(environment, with_pip=True)
    python = environment / "bin" / "python"
    call(python, "-m", "pip", "install", *requirements, *COMMON)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    call(python, "-m", f"benchmarks.applications.fill_{name}", folder=folder)
    return folder


def call(*command, folder=None):
    done = subprocess.run(command, capture_output=True, text=True, env=ENVIRONMENT, cwd=folder)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return done.stdout


def init(database, *options):
    """A refusal is a result too: it is printed, and finds nothing."""
    try:
        return json.loads(
            call(sys.executable, "-m", "analytics", "init", "--db", database, "--dry-run", "--json", *options)
        )
    except RuntimeError as refusal:
        print(f"init --db {database} {' '.join(options)}: {str(refusal).splitlines()[-1]}", flush=True)
        return {"totals": {}, "open_choices": []}


def is_right(found, truth):
    """Revenue may be with tax and shipping or without them."""
    revenue = found["totals"].get("revenue")
    return revenue is not None and any(math.isclose(revenue, truth[basis], rel_tol=ROUNDING) for basis in BASES)


def verdict(found, truth):
    judged = "right" if is_right(found, truth) else "wrong"
    return f"{figure(found['totals'].get('revenue'))} {judged}, {found.get('money', 'no status')}"


def figure(amount):
    return "none" if amount is None else f"{amount:,.2f}"
