"""Orders that have no state of their own, but whose history or payments show that they came to nothing."""

from analytics.discovery.infer import states
from analytics.discovery.query import Select
from analytics.discovery.sales import Sales
from analytics.discovery.schema import names
from analytics.discovery.schema import vocabulary as v

#: The tables to look in, the states that undo a sale, and whether every row of the order must have one.
RECORDS = (
    (r".*(status|state)(history|log|change|transition|event|update)|.*transition", r".*(cancel|void|fraud).*", False),
    (v.PAYMENTS, r".*(fail|declin|reject|cancel|void|expire).*", True),
)


def drop_undone(sales: Sales) -> None:
    survey, select, orders = sales.survey, sales.rows, sales.orders
    for tables, undoing, every in RECORDS:
        for link in survey.links.children(orders, tables)[:1]:
            record = Select.of(survey.sql, link.column.table)
            column = states.state_column(survey, link.column.table, *v.STATE, v.PAYMENT_STATE, "(to|new)stat(e|us)")
            if column is None:
                continue
            source, state = states.labelled(survey, record, column, "name|label|.*status.*|code")
            seen = states.values_of(survey, source, state)
            if undone := [each for each in seen if names.matches(undoing, names.squashed(str(each)))]:
                key = survey.sql.comparable(record.ref(link.column), link.column.type, link.target.type)
                record.where(f"{key} is not null", "")
                test = f"{'min' if every else 'max'}(case when {survey.sql.among(state, undone)} then 1 else 0 end) = 1"
                listing = record.selecting({"id": key}, group_by=[key], having=test)
                ours = survey.sql.comparable(select.ref(link.target), link.target.type, link.column.type)
                why = f"whose {column} is {'only ever' if every else 'ever'} {' or '.join(undone)}"
                sales.understood.add(column)
                select.where(f"{ours} not in", why, subquery=listing)
                survey.guess("events", f"Rows of {orders} {why} are left out", "they have no state of their own")
