import pytest


@pytest.mark.parametrize(
    ("command", "table"), [(["forecast"], "forecasts"), (["next-order", "--model", "boosting"], "next_orders")]
)
def test_a_second_run_reuses_the_model_and_writes_the_same_rows(shop, userlore, command, table):
    query = f"select * from analytics_{table} order by 1, 2"
    assert "Model:" in userlore(*command).output
    first = shop.execute(query)
    assert "Reused the stored model" in userlore(*command).output
    assert shop.execute(query) == first and len(first) > 400


def test_the_backtest_prints_baselines_and_calibration(shop, userlore):
    printed = userlore("backtest", "forecast").output
    assert all(words in printed for words in ("BG/NBD (baseline)", "Brier", "Calibration", "MAE"))
