"""Whether the money is proved, confirmed or open."""

from analytics.discovery.proof.adoption import adopt, best_fit
from analytics.discovery.proof.books import Books
from analytics.discovery.proof.candidates import Candidates
from analytics.discovery.proof.examination import conclude, examine
from analytics.discovery.proof.given_amount import given_amount
from analytics.discovery.proof.known_figures import KnownFigures
from analytics.discovery.proof.surroundings import Surroundings
from analytics.discovery.proof.unpaid import leave_out_unpaid
from analytics.discovery.sales import Sales
from analytics.errors import AnalyticsError


def settle(sales: Sales) -> Sales:
    """The final reading. Its status, the grounds for that and any receipts are added to what is found."""
    found, choices = sales.survey.found, sales.survey.choices
    if choices.amount:
        sales.terms, sales.loose = [given_amount(sales, choices.amount)], []
    if not (sales.terms or sales.are_sales or choices.order or choices.revenue):
        return sales
    near = Surroundings.of(sales)
    found.dormant, books = near.dormant, Books.sampled(sales, near)
    if sales.terms and leave_out_unpaid(Candidates(books, sales.terms)):
        books = Books.sampled(sales, near)
    if choices.amount:
        doubts, found.grounds = [], ["You gave the amount."]
        if books.orders and not books.total(sales.terms).any():
            raise AnalyticsError("--amount gives no money for any sale. Check the expression.")
    else:
        doubts = examine(books, fresh=True)
    if choices.order or choices.revenue:
        known = KnownFigures.read(sales, near, choices.order or {}, choices.revenue or {})
        if fit := best_fit(known, sales):
            return adopt(known, fit)
    conclude(books, doubts, vouched=bool(choices.amount or choices.states or choices.money_unit or choices.discount))
    return sales
