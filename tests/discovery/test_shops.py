"""Orders with lines, in the shapes that well-known schemas give them."""

import pytest

from analytics.sample_db import shop
from tests.discovery.miniatures import check, proposed


def test_sample_shop_gives_the_generators_totals(database):
    totals = shop.build(database.url, 600, 3)
    proposal = proposed(database)
    assert proposal.totals == totals
    assert (proposal.money, proposal.open_choices) == ("proved", [])


def test_names_with_spaces_text_ids_and_a_fractional_discount(database):
    tables = """
    [Customers] *CustomerID, CompanyName, ContactName, Country
    ALFKI, Alfreds, Maria Anders, Germany / BONAP, Bon app, Laurence Lebihan, France
    [Employees] *EmployeeID, FirstName, LastName
    1, Nancy, Davolio / 2, Andrew, Fuller
    [Categories] *CategoryID, CategoryName
    1, Beverages / 2, Seafood
    [Suppliers] *SupplierID, CompanyName, ContactName
    1, Exotic, Charlotte Cooper
    [Products] *ProductID, ProductName, SupplierID, CategoryID, UnitPrice, Discontinued:text
    1, Chai, 1, 1, 99, 0 / 2, Ikura, 1, 2, 99, 1
    [Orders] *OrderID, CustomerID, EmployeeID, RequiredDate, OrderDate, Freight, ShipRegion
    10, ALFKI, 1, 1996-08-01, 1996-07-04, 32.38, RJ / 11, BONAP, 2, 1996-08-02, 1996-07-05, 11.61,
    [Order Details] OrderID, ProductID, UnitPrice, Quantity, Discount
    10, 1, 10.0, 2, 0 / 10, 2, 20.0, 1, 0.25 / 11, 1, 10.0, 5, 0.1
    """
    check(
        database,
        tables,
        users=2,
        orders=2,
        revenue=80,
        categories=["Beverages", "Seafood"],
        available=[True, False],
        start="1996-07-04",
        full_name=["Maria Anders", "Laurence Lebihan"],
    )


def test_keys_called_number_and_code_and_payments_that_must_not_be_added(database):
    tables = """
    [employees] *employeeNumber, firstName, email
    1002, Diane, d@example.com
    [customers] *customerNumber, customerName, contactFirstName, state, salesRepEmployeeNumber, creditLimit, postalCode
    103, Atelier, Carine, CA, 1002, 21000.5, 44000 / 112, Signal, Jean, NV, 1002, 71800, 83030
    [productlines] *productLine, textDescription
    Ships, Boats and so on / Trains, On rails
    [products] *productCode, productName, productLine, buyPrice
    S10, Titanic, Ships, 4.5 / S12, Express, Trains, 3.5
    [orders] *orderNumber, orderDate, status, customerNumber
    1, 2003-01-06, Shipped, 103 / 2, 2003-01-09, Cancelled, 112 / 3, 2003-01-10, In Process, 112
    [orderdetails] orderNumber, productCode, quantityOrdered, priceEach, orderLineNumber
    1, S10, 3, 10.5, 1 / 1, S12, 1, 8, 2 / 2, S10, 9, 10, 1 / 3, S12, 2, 7, 1
    [payments] customerNumber, checkNumber, paymentDate, amount
    103, HQ33, 2003-02-01, 39.5
    """
    check(
        database,
        tables,
        revenue=53.5,
        categories=["Ships", "Trains"],
        first_name=["Carine", "Jean"],
        features=["creditLimit"],
    )


def test_header_and_detail_with_a_person_table_and_two_levels_of_category(database):
    tables = """
    [person] *businessentityid, firstname, lastname
    7, Ken, Sanchez / 8, Terri, Duffy / 9, Rob, Walters
    [customer] *customerid, personid>person.businessentityid, territoryid
    1, 7, 1 / 2, 8, 4
    [productcategory] *productcategoryid, name
    1, Bikes
    [productsubcategory] *productsubcategoryid, productcategoryid, name
    1, 1, Road / 2, 1, Touring
    [product] *productid, name, productsubcategoryid, listprice, sellenddate
    700, Racer, 1, 1.0, / 701, Tourer, 2, 1.0, 2013-05-29
    [salesorderheader] *salesorderid, orderdate, status, customerid, salespersonid, subtotal, taxamt, totaldue
    1, 2011-05-31, 5, 1, 9, 290.0, 43.3, 333.3 / 2, 2011-06-01, 5, 2, 9, 50.0, 10.0, 60.0
    [salesorderdetail] salesorderid, *salesorderdetailid, orderqty, productid, unitprice, unitpricediscount
    1, 1, 2, 700, 100.0, 0 / 1, 2, 1, 701, 100.0, 0.1 / 2, 3, 1, 700, 50.0, 0
    [purchaseorderheader] *purchaseorderid, employeeid, orderdate, subtotal
    1, 9, 2011-04-16, 201.0
    """
    check(
        database,
        tables,
        users=2,
        revenue=340,
        first_name=["Ken", "Terri"],
        categories=["Bikes"] * 2,
        subcategories=["Road", "Touring"],
        available=[True, False],
    )


def test_csv_imports_with_a_customer_row_for_every_order(database):
    tables = """
    [olist_customers_dataset] customer_id, customer_unique_id, customer_zip_code_prefix, customer_state
    c1, ana, 14409, SP / c2, ana, 14409, SP / c3, rui, 09790, RJ / c4, rui, 09790, RJ
    [olist_sellers_dataset] seller_id, seller_city
    s1, campinas
    [olist_products_dataset] product_id, product_category_name, product_name_lenght
    p1, perfumaria, 40 / p2, artes, 44
    [olist_orders_dataset] order_id, customer_id, order_status, order_approved_at:text, order_purchase_timestamp:text
    o1, c1, delivered, 2017-10-03 11:07:15, 2017-10-02 10:56:33 / o2, c2, shipped, '', 2018-07-24 20:41:37
    o3, c3, canceled, '', 2018-08-08 08:38:49 / o4, c4, invoiced, '', 2018-08-09 08:38:49
    [olist_order_items_dataset] order_id, order_item_id, product_id, seller_id, price:text, freight_value
    o1, 1, p1, s1, 58.90, 13.29 / o1, 2, p1, s1, 58.90, 13.29 / o2, 1, p2, s1, 10, 1.0 / o3, 1, p2, s1, 10, 1.0
    [olist_order_payments_dataset] order_id, payment_sequential, payment_value
    o1, 1, 100.0 / o1, 2, 44.38
    [olist_order_reviews_dataset] review_id, order_id, review_score
    r1, o1, 4
    """
    proposal = check(
        database,
        tables,
        id=["ana", "rui"],
        orders=2,
        revenue=127.8,
        categories=["perfumaria", "artes"],
        start="2017-10-02",
    )
    assert {"relation": "orders", "rows": 1, "why": "with no lines"} in proposal.evidence.left_out


def test_rentals_of_stock_copies_with_every_payment_counted_once(database):
    tables = """
    [actor] *actor_id, first_name, last_name
    1, PENELOPE, GUINESS / 2, NICK, WAHLBERG / 3, ED, CHASE
    [staff] *staff_id, first_name, email, password
    1, Mike, m@example.com, x
    [country] *country_id, country
    1, Japan
    [city] *city_id, city, country_id
    1, Sasebo, 1
    [address] *address_id, city_id
    5, 1
    [customer] *customer_id, first_name, address_id, active
    1, MARY, 5, 1 / 2, LINDA, 5, 0
    [film] *film_id, title, rental_rate
    1, ACADEMY, 0.99 / 2, ACE, 4.99
    [category] *category_id, name
    1, Action / 2, Drama
    [film_category] film_id, category_id
    1, 1 / 1, 2 / 2, 2
    [inventory] *inventory_id, film_id
    1, 1 / 2, 1 / 3, 2
    [rental] *rental_id, rental_date, inventory_id, customer_id, staff_id
    1, 2005-05-24, 1, 1, 1 / 2, 2005-05-25, 2, 2, 1 / 3, 2005-05-26, 3, 2, 1
    [payment] *payment_id, customer_id, staff_id, rental_id, amount, payment_date
    1, 1, 1, 1, 2.99, 2005-05-24 / 2, 1, 1, 1, 1.0, 2005-05-28 / 3, 2, 1, 2, 4.0, 2005-05-25
    4, 2, 1, , 0.5, 2005-06-01 / 5, 2, 1, 1, 0.25, 2005-06-02
    """
    check(
        database,
        tables,
        users=2,
        revenue=8.74,
        names=["ACADEMY", "ACE"],
        categories=["Action", "Drama"],
        country=["Japan"] * 2,
    )


def test_entities_with_parent_lines_and_a_row_total_before_discount(database):
    tables = """
    [admin_user] *user_id, firstname, email, password
    1, Root, r@example.com, x
    [customer_entity] *entity_id, email, firstname, gender, password_hash, rp_token, created_at
    1, a@example.com, Ann, 2, x, y, 2020-01-01 / 2, b@example.com, Bob, 1, x, y, 2020-01-01
    [catalog_product_entity] *entity_id, sku, type_id
    1, TEE, configurable / 2, TEE-M, simple / 3, MUG, simple
    [quote] *entity_id, customer_id, grand_total, created_at
    1, 1, 500.0, 2020-01-01
    [sales_order] *entity_id, state, status, customer_id, grand_total, order_currency_code, created_at
    1, complete, complete, 1, 45.0, USD, 2020-02-01 / 2, canceled, canceled, 2, 9.0, USD, 2020-02-02
    3, processing, processing, , 9.0, USD, 2020-02-03
    [sales_order_grid] *entity_id, status, customer_id, grand_total, created_at
    1, complete, 1, 45.0, 2020-02-01
    [sales_order_item] *item_id, order_id, parent_item_id, product_id, qty_ordered, price, discount_amount, row_total
    1, 1, , 1, 2, 20.0, 4.0, 40.0 / 2, 1, 1, 2, 2, 20.0, 0, 0 / 3, 1, , 3, 1, 9.0, 0, 9.0
    4, 2, , 3, 1, 9.0, 0, 9.0 / 5, 3, , 3, 1, 9.0, 0, 9.0
    [sales_invoice] *entity_id, order_id, grand_total, created_at
    1, 1, 45.0, 2020-02-01
    """
    check(database, tables, users=2, orders=2, events=3, revenue=54, names=["TEE", "TEE-M", "MUG"])


def test_camel_case_with_uuids_variants_and_cents(database):
    ann, bob, root = (f"{digit * 8}-0000-4000-8000-000000000000" for digit in "abc")
    tables = f"""
    [User] *id:uuid, name, passwordHash, role, createdAt, deletedAt:time
    {ann}, Ann Lee, x, CUSTOMER, 2024-01-01, / {bob}, Bob Ray, x, CUSTOMER, 2024-01-01,
    {root}, Root, x, ADMIN, 2024-01-01,
    [Session] *id, userId:uuid, sessionToken, ipAddress
    1, {ann}, t, 203.0.113.5
    [Product] *id, title, isActive
    ckp1, Shirt, true / ckp2, Cap, false
    [ProductVariant] *id, productId, name
    v1, ckp1, Small / v2, ckp1, Large / v3, ckp2, One size
    [Cart] *id, userId:uuid, createdAt
    1, {ann}, 2024-01-02
    [CartItem] *id, cartId, variantId, quantity
    1, 1, v1, 7
    [Order] *id, approvedById:uuid, buyerId:uuid, status, totalCents, createdAt
    1, {root}, {ann}, PAID, 5497, 2024-02-01 / 2, {root}, {bob}, PENDING, 1999, 2024-02-02
    3, , {root}, PAID, 1, 2024-02-02
    [OrderItem] *id, orderId, variantId, quantity, unitPriceCents
    1, 1, v1, 1, 1999 / 2, 1, v2, 1, 1999 / 3, 1, v3, 1, 1499 / 4, 2, v1, 1, 1999 / 5, 3, v1, 1, 1
    """
    check(
        database,
        tables,
        id=[ann, bob],
        revenue=54.97,
        names=["Shirt", "Cap"],
        ip=["203.0.113.5", None],
        available=[True, False],
    )


def test_columns_with_table_prefixes(database):
    tables = """
    [nation] *n_nationkey, n_name, n_regionkey
    1, PERU, 1
    [customer] *c_custkey, c_name, c_nationkey, c_acctbal
    1, First, 1, 711.56 / 2, Second, 1, 121.65
    [part] *p_partkey, p_name, p_retailprice
    1, bolt, 9.0 / 2, nut, 9.0
    [orders] *o_orderkey, o_custkey, o_totalprice, o_orderdate
    1, 1, 141.0, 1996-01-02 / 2, 2, 10.0, 1996-12-01
    [lineitem] l_orderkey, l_partkey, l_quantity, l_extendedprice, l_discount, l_tax
    1, 1, 17, 100.0, 0.04, 0.02 / 1, 2, 3, 50.0, 0.1, 0.06 / 2, 1, 1, 10.0, 0, 0
    """
    check(database, tables, revenue=151, names=["bolt", "nut"], country=["PERU"] * 2)


def test_states_in_a_lookup_table_and_translated_names(database):
    tables = """
    [oc_customer] *customer_id, firstname, email, salt, ip, date_added
    1, Ann, a@example.com, x, 203.0.113.1, 2020-01-01
    [oc_user] *user_id, firstname, email, salt
    1, Root, r@example.com, x
    [oc_order_status] *order_status_id, name
    5, Complete / 7, Canceled
    [oc_product] *product_id, model, price
    40, m1, 1.0
    [oc_product_description] product_id, language_id, name
    40, 1, Phone / 40, 2, Telefon
    [oc_order] *order_id, customer_id, total, order_status_id, date_added
    1, 1, 25.0, 5, 2020-01-02 / 2, 1, 10.0, 7, 2020-01-03 / 3, 0, 10.0, 5, 2020-01-03
    [oc_order_product] *order_product_id, order_id, product_id, quantity, price, total, tax
    1, 1, 40, 2, 10.0, 20.0, 2.0 / 2, 2, 40, 1, 10.0, 10.0, 1.0 / 3, 3, 40, 1, 10.0, 10.0, 1.0
    [oc_order_total] *order_total_id, order_id, code, value
    1, 1, total, 25.0
    """
    proposal = check(database, tables, ["money"], users=1, revenue=30, names=["Phone"])
    assert proposal.evidence.guest_share == pytest.approx(1 / 3)


def test_star_schema(database):
    tables = """
    [DimCustomer] *CustomerKey, FirstName, Gender, YearlyIncome
    11000, Jon, M, 90000 / 11001, Ruth, F, 60000
    [DimDate] *DateKey, FullDateAlternateKey
    20110101, 2011-01-01 / 20110102, 2011-01-02
    [DimProduct] *ProductKey, EnglishProductName
    310, Road bike
    [FactInternetSales] ProductKey, OrderDateKey, CustomerKey, SalesOrderNumber, OrderQuantity, UnitPrice, SalesAmount
    310, 20110101, 11000, SO1, 1, 5.5, 5.5 / 310, 20110101, 11000, SO1, 1, 5.5, 5.5
    310, 20110102, 11001, SO2, 2, 5.5, 11.0
    """
    check(
        database,
        tables,
        orders=2,
        revenue=22,
        names=["Road bike"],
        gender=["M", "F"],
        features=["YearlyIncome"],
        start="2011-01-01",
    )


def test_links_that_only_the_values_show(database):
    tables = """
    [members] *id, name
    50001, Ann / 50002, Bob
    [books] *isbn, title
    x-1, Emma / x-2, Ulysses
    [purchases] *id, who, what, qty, price, at
    1, 50001, x-1, 1, 5.5, 2020-01-01 / 2, 50002, x-2, 2, 3.0, 2020-01-02
    """
    check(database, tables, revenue=11.5, names=["Emma", "Ulysses"])


def test_orders_of_an_account_that_belongs_to_a_user(database):
    tables = """
    [users] *id, email
    1, a@example.com / 2, b@example.com
    [subscriptions] *id, user_id, status, created_at
    7, 1, canceled, 2020-01-01 / 8, 2, active, 2020-01-01
    [invoices] *id, subscription_id, status, amount_cents, currency, issued_at
    1, 7, paid, 900, usd, 2020-01-01 / 2, 8, paid, 900, USD, 2020-01-01 / 3, 8, void, 900, eur, 2020-02-01
    """
    check(database, tables, users=2, revenue=18)


def test_awkward_names_stay_text(database):
    tables = """
    [my "shop`s" 100% users] *id, select, it's a ? count, password
    1, 3, 4, x / 2, 5, 6, x
    [order] *id, user_id, status, total, date
    1, 1, paid, 5.5, 2020-01-01 / 2, 2, it's \\ 100% cancelled?, 7.0, 2020-01-01
    """
    check(database, tables, revenue=5.5, features=["select", "it's a ? count"])


def test_binary_ids_and_a_shared_guest_account(database):
    tables = """
    [customer] *id:blob, first_name
    00ff, Ann / 01aa, Walk-in
    [orders] *id, customer_id:blob, total, created_at
    1, 00ff, 5.5, 2020-01-01 / 2, 01aa, 70.0, 2020-01-01 / 3, 02bb, 9.0, 2020-01-01
    """
    check(database, tables, id=[b"\x00\xff"], revenue=75.5, guest_revenue=70)


def test_large_ids_and_a_link_from_text_to_integers(database):
    tables = """
    [users] *id, name
    9007199254740993, Ann / 9007199254740992, Bob
    [orders] *id, user_id:text, total:money, created_at
    1, 9007199254740993, 5.5, 1600000000 / 2, 77, 9, 1600000000
    """
    check(database, tables, id=[2**53, 2**53 + 1], revenue=5.5, start="2020-09-13")
