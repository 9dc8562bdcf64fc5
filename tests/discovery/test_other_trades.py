"""Applications that are not shops, or do not use a shop's words."""

import pytest

from tests.discovery.miniatures import check

HOTEL = """
[guests] *guest_id, first_name
1, Ana / 2, Bo
[room_types] *id, name
1, Suite
[rooms] *room_id, room_type_id
1, 1
[reservations] *id, guest_id, room_id, check_out, booked_on, status, total_price
1, 1, 1, 2020-02-03, 2020-01-01, checked_out, 200.0 / 2, 2, 1, 2020-02-03, 2020-01-01, no_show, 200.0
"""
RIDES = """
[users] *id, name, role
1, Ana, rider / 2, Bo, driver
[trips] *id, driver_id>users.id, rider_id>users.id, fare, requested_at
1, 2, 1, 10.5, 2020-01-01
"""
LIBRARY = """
[members] *member_id, name
1, Ann Lee
[books] *book_id, title, genre, price, status
1, Emma, Novel, 9.0, active / 2, Kim, Novel, 9.0, retired
[book_copies] *copy_id, book_id
1, 1 / 2, 1
[loans] *loan_id, member_id, copy_id, loan_date, status
1, 1, 1, 2020-01-01, returned / 2, 1, 2, 2020-01-01, overdue
"""
LISTENERS = """
[users] *user_id, country
1, DE / 2, FR
[artists] *artist_id, name
1, Abba / 2, Blur
[user_artists] user_id, artist_id
1, 1 / 1, 2 / 2, 1
"""
ABBREVIATED = """
[cust_mstr] *cust_no, cust_fname
1001, Ann / 1002, Bo
[item_mstr] *item_cd, item_desc
A, Tea / B, Jam
[ord_hdr] *ord_no, cust_no, ord_dt
1, 1001, 2020-01-01 / 2, 1002, 2020-01-02
[ord_dtl] ord_no, item_cd, qty, unit_prc
1, A, 2, 1.5 / 2, B, 1, 1.0
"""
SPANISH = """
[clientes] *id, nombre
1, Ana / 2, Luis
[productos] *id, nombre
1, Pan
[pedidos] *id, cliente_id, fecha, estado
1, 1, 2020-01-01, pagado / 2, 2, 2020-01-02, cancelado
[detalle_pedido] pedido_id, producto_id, cantidad, precio_unitario
1, 1, 2, 1.5 / 2, 1, 1, 1.5
"""
OWN_WORDS = """
[souls] *id, first_name, email
1, Ann, a@example.com / 2, Bo, b@example.com
[widgets] *id, name
1, A / 2, B
[hauls] *id, soul_id, created_at
1, 1, 2020-01-01 / 2, 2, 2020-01-01
[haul_widgets] haul_id, widget_id, qty, price
1, 1, 2, 1.5 / 1, 2, 1, 1.0 / 2, 1, 1, 1.5
"""
CUSTOMER_BESIDE_ACCOUNT = """
[auth_user] *id, password, first_name, is_staff
1, x, Ann, false / 2, x, Root, true
[store_customer] *id, user_id
5, 1 / 6, 2
[store_order] *id, customer_id, total, paid, placed_at
1, 5, 4.0, true, 2020-01-01 / 2, 6, 2.0, true, 2020-01-01 / 3, 5, 9.0, false, 2020-01-01
"""
HANDLES = "[users] *id, username, android, lines_of_code\n 1, maria77, 3, 40 / 2, xx_bob, 9, 7"


@pytest.mark.parametrize(
    ("tables", "expected"),
    [
        pytest.param(HOTEL, {"revenue": 200, "names": ["Suite"], "start": "2020-01-01"}, id="hotel"),
        pytest.param(RIDES, {"id": [1], "revenue": 10.5}, id="rides"),
        pytest.param(LIBRARY, {"events": 2, "revenue": None, "available": [True, False]}, id="library"),
        pytest.param(LISTENERS, {"events": 3, "names": ["Abba", "Blur"]}, id="listeners"),
        pytest.param(
            ABBREVIATED, {"revenue": 4, "names": ["Tea", "Jam"], "first_name": ["Ann", "Bo"]}, id="abbreviated"
        ),
        pytest.param(SPANISH, {"revenue": 3, "names": ["Pan"]}, id="spanish"),
        pytest.param(OWN_WORDS, {"revenue": 5.5, "names": ["A", "B"]}, id="own words"),
        pytest.param(CUSTOMER_BESIDE_ACCOUNT, {"first_name": ["Ann"], "revenue": 4}, id="customer beside account"),
        pytest.param(HANDLES, {"full_name": None, "features": ["android", "lines_of_code"]}, id="handles"),
    ],
)
def test_it_is_found_without_questions(sqlite, tables, expected):
    check(sqlite, tables, **expected)
