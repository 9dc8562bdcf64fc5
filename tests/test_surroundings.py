"""Terminals that are not UTF-8, and users with no home."""

import os
import pwd
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from click.testing import CliRunner

from analytics.analyses.gender import name_figures
from analytics.analyses.locate import geo_file
from analytics.cli import main
from analytics.errors import NotPossible
from tests.servers import AS_ROOT


@pytest.mark.parametrize("encoding", ["cp1252", "cp437", "ascii"])
def test_a_terminal_that_lacks_a_character(sqlite, encoding):
    sqlite.create("users", "id text, a integer, b integer", [(f"Győr {n} 東", n % 5, n % 7) for n in range(30)])
    sqlite.configure(users="select * from users")
    commands = [[name, "--help"] for name in main.commands] + [["segment", "--count", "2"], ["show", "Győr 3 東"]]
    for command in [["--help"], *commands, ["show", "Győr 3 東", "--json"]]:
        result = CliRunner(charset=encoding).invoke(main, command, catch_exceptions=False)
        assert result.exit_code == 0, result.output
    assert r"Gy\u0151r 3" in result.stdout


@pytest.fixture
def homeless(monkeypatch):
    for name in ("HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(pwd, "getpwuid", {}.__getitem__)


def test_names_and_geo_files_are_looked_for_without_a_home(homeless, monkeypatch):
    assert name_figures._cached(lambda: "built")() == "built"
    monkeypatch.setattr(geo_file, "GEOIPUPDATE_FOLDERS", ["."])
    with pytest.raises(NotPossible, match="There is no geo database"):
        geo_file.find()
    Path("city.mmdb").touch()
    assert geo_file.find() == Path("city.mmdb")


#: Root gives up its rights only once everything is loaded, since the Python that runs the tests may be its own.
AS_A_STRANGER = """
import os, numba
import analytics.modelling.kernels as kernels
numba.njit(lambda: 1)()
kernels._source_digest = lambda folder: ""
if os.geteuid() == 0:
    os.setgid(54321), os.setuid(54321)
from install.hot import answer
print(answer(), answer.stats.cache_path is not None)
"""


@pytest.mark.parametrize(
    ("variable", "mode", "cached"),
    [
        (None, 0o755, False),
        ("NUMBA_CACHE_DIR", 0o777, False),
        ("NUMBA_CACHE_DIR", 0o1777, True),
        pytest.param("HOME", 0o777, False, marks=pytest.mark.slow),
    ],
)
def test_kernels_in_a_read_only_install(variable, mode, cached):
    if variable is None and not AS_ROOT:
        pytest.skip("only root can become a user with no home")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for part in ("install", "volume"):
            (folder / part).mkdir()
        (folder / "install/hot.py").write_text(
            "from analytics.modelling.kernels import kernel\n@kernel\ndef answer(): return 42"
        )
        for part, bits in {".": 0o1777, "install": 0o555, "volume": mode}.items():
            (folder / part).chmod(bits)
        environment = {"PYTHONPATH": str(Path(__file__).parent.parent)}
        environment |= {variable: str(folder / "volume")} if variable else {}
        script = [sys.executable, "-c", AS_A_STRANGER]
        assert subprocess.check_output(script, cwd=folder, env=environment, text=True).split() == ["42", str(cached)]
        assert sorted(os.listdir(folder)) == ["install", "volume"]
