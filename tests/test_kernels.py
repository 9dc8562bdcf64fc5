import subprocess
import sys
from pathlib import Path


def test_a_cached_kernel_follows_a_change_in_another_file():
    heading = "from analytics.modelling.kernels import kernel\n"
    Path("outer.py").write_text(f"{heading}from inner import inner\n@kernel\ndef outer(): return inner()")

    def answer_and_cache_hits(number):
        Path("inner.py").write_text(f"{heading}@kernel\ndef inner(): return {number}")
        script = "from outer import outer; print(outer(), len(outer.stats.cache_hits))"
        return subprocess.check_output([sys.executable, "-B", "-c", script], text=True).split()

    assert [answer_and_cache_hits(number) for number in (1, 1, 22)] == [["1", "0"], ["1", "1"], ["22", "0"]]
