"""Time userlore beside its peers, and measure its answers: python -m benchmarks [PART...] --data FOLDER"""

import argparse
import os
import tempfile
from contextlib import chdir
from pathlib import Path

from benchmarks import discovery, quality, speed
from benchmarks.applications import reconcile

SYNTHETIC = {
    "workshop": speed.workshop,
    "diana": speed.divisive,
    "similar": speed.similar,
    "small": speed.small,
    "whole": speed.whole,
    "page": speed.page,
    "growth": speed.growth,
    "skew": speed.skew,
    "cluster": speed.cluster,
    "discovery": discovery.discovery,
    "applications": reconcile.applications,
}
ON_PUBLIC_DATA = {
    "workshop-quality": quality.workshop,
    "recommend": speed.recommend,
    "recommend-quality": quality.recommend,
    "item2vec": quality.item2vec,
    "behavioral": quality.behavioral,
}


def main():
    parts = SYNTHETIC | ON_PUBLIC_DATA
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of: {', '.join(parts)}; all by default")
    parser.add_argument(
        "--data", type=lambda path: Path(path).resolve(), help="the public data; see docs/performance.md"
    )
    parser.add_argument("--users", type=int, default=1_000_000, help="the large size")
    parser.add_argument("--databases", type=lambda text: text.split(","), default="sqlite,postgresql,mariadb")
    options = parser.parse_args()
    available = parts if options.data else SYNTHETIC
    for name in set(options.parts) - available.keys():
        parser.error(f"{name} needs --data" if name in parts else f"there is no part called {name}")

    os.environ.pop("DATABASE_URL", None)
    for name in options.parts or available:
        print(f"\n{name}", flush=True)
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            parts[name](options)


if __name__ == "__main__":
    main()
