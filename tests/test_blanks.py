"""Whatever spelling means no value in one column means it in all."""

from analytics.blanks import BLANKS
from analytics.load.delimited import read_sheet
from tests.frames import reading, result

SPELLINGS = [spelling for blank in BLANKS for spelling in (blank, f" {blank.upper()} ")]


def test_a_blank_is_no_name_no_declared_gender_and_no_address(shop_template):
    users = reading({"first_name": SPELLINGS, "gender": SPELLINGS, "ip": SPELLINGS})
    assert result("gender", users).summary["sources"] == {"none": len(SPELLINGS)}
    counts = result("locate", users, geoip=f"{shop_template}/sample-geo.mmdb").summary["counts"]
    assert counts["missing"] == len(SPELLINGS)


def test_a_blank_is_no_number_in_a_file(tmp_path):
    (tmp_path / "a.csv").write_text("id,gap\n" + "".join(f"1,{blank}\n" for blank in SPELLINGS))
    assert read_sheet(tmp_path / "a.csv", ("id", "gap")).whole("gap", optional=True).to_list() == [None] * len(
        SPELLINGS
    )
