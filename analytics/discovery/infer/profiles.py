"""The users query: who is left out, and what is known of the rest."""

import re
from collections import defaultdict
from collections.abc import Iterator

import polars as pl

from analytics.dataset import PROFILE_COLUMNS
from analytics.db import values
from analytics.discovery.infer import owners
from analytics.discovery.infer.activity import occurred
from analytics.discovery.infer.flags import leave_out_flagged
from analytics.discovery.infer.people import People
from analytics.discovery.query import Join, Select, Source
from analytics.discovery.schema import names
from analytics.discovery.schema import vocabulary as v
from analytics.discovery.schema.catalog import Column, Table
from analytics.discovery.schema.joins import Link
from analytics.discovery.survey import Survey
from analytics.errors import AnalyticsError
from analytics.wording import listed


def users_query(survey: Survey, people: People) -> Select:
    select = Select.of(survey.sql, people.table, "u")
    select.columns["id"] = select.ref(people.identity) if people.own_table else owners.person(survey, select, people)
    select.grouped = not people.own_table or people.identity is not people.key
    if people.identity is not people.key:
        survey.guess("users", f"A person is a {people.identity.name}", f"one may have several of {people.key.name}")
    sources = _describe(survey, select, people.table, own_table=people.own_table)
    if people.own_table:
        sources |= _describe_from_relatives(survey, select, people.table)
        _leave_out_non_customers(survey, select, people)
    else:
        person, key = str(select.columns["id"]), people.key
        test = (
            f"{person} is not null" if select.late_joins else owners.is_somebody(survey, select.ref(key), key, people)
        )
        select.where(test, "with no user (guests)")
    if sources:
        survey.guess("users", f"Profile from {listed([str(each) for each in sources.values()])}", "names and values")
    if people.own_table:
        _add_features(survey, select, people, set(sources.values()))
    return select


def _describe(survey: Survey, select: Select, table: Table, own_table: bool = True) -> dict[str, Column]:
    samples, have = survey.samples, select.columns
    found: dict[str, Column | None] = {}
    if "first_name" not in have and "full_name" not in have:
        found["first_name"] = samples.label(table, *v.FIRST_NAME)
        if not found["first_name"]:
            found["full_name"] = _full_name(survey, table, v.FULL_NAME if own_table else (v.PERSONS_NAME,))
    found["gender"] = samples.label(table, *v.GENDER)
    found["ip"] = samples.first(table, *v.IP) or next(iter(table.named(*v.IP)), None)
    found["country"] = samples.label(table, *v.COUNTRY)
    dates = table.named(*v.SIGNED_UP) if own_table else table.named(v.JOINED)
    found["signed_up_at"] = next(filter(samples.holds_times, dates), None)
    if own_table and "first_name" in found and not (found["first_name"] or found["full_name"]):
        found["first_name"] = next(iter(table.named(*v.FIRST_NAME)), None)
    new = {name: column for name, column in found.items() if column and name not in have}
    have |= {name: select.ref(column) for name, column in new.items()}
    addresses = [select.ref(each) for each in table.named(*v.IP) if "ip" in new and each.type == new["ip"].type]
    if len(addresses) > 1:
        have["ip"] = f"coalesce({', '.join(addresses)})"
    return new


def _full_name(survey: Survey, table: Table, patterns: tuple[str, ...]) -> Column | None:
    for column in table.named(*patterns, "username"):
        seen = survey.samples.filled(column)
        worded = seen.dtype == pl.String and survey.samples.numbers(column) is None
        # A handle says nothing of a person's name, but some applications keep the real one in user_name.
        if worded and (column.key != "username" or seen.str.contains(" ").sum() > len(seen) / 2):
            return column
    return None


def _describe_from_relatives(survey: Survey, select: Select, table: Table) -> dict[str, Column]:
    """A profile or person row of their own, the country of their address, the address of their sessions."""
    links, samples = survey.links, survey.samples
    sources: dict[str, Column] = {}
    personal = ".*(person|profile|user|contact|detail)"
    if "first_name" not in select.columns and "full_name" not in select.columns:
        pairs = [(link.column, link.target) for link in links.parents(table)]
        pairs += [(link.target, link.column) for link in links.children(table, personal)]
        for ours, theirs in pairs:
            other = theirs.table
            fitting = other.called(personal) and not other.called(v.STAFF) and not ours.called(v.BYSTANDER)
            named = other not in select.aliases and other.named(*v.FIRST_NAME, *v.FULL_NAME)
            if fitting and named and samples.is_unique(theirs):
                select.join(ours, theirs)
                sources |= _describe(survey, select, other)
                if flags := leave_out_flagged(survey, select, other, f"{v.DELETED}|{v.NOT_A_CUSTOMER}"):
                    survey.guess("users", f"Users whose {other} has {' or '.join(flags)} set are left out")
                break
    if "country" not in select.columns and (country := _country(survey, select, table, [])):
        select.columns["country"], sources["country"] = select.ref(country), country
    if "ip" not in select.columns:
        for link in links.children(table, ".*(session|login|signin|visit)"):
            if address := samples.first(link.column.table, *v.IP):
                select.columns["ip"], sources["ip"] = _latest_address(survey, select, link, address), address
                break
    return sources


def _latest_address(survey: Survey, select: Select, link: Link, address: Column) -> str:
    visits = Select.of(survey.sql, address.table)
    user, ip = visits.ref(link.column), visits.ref(address)
    clocks = [visits.ref(each) for each in (occurred(survey, visits.table), survey.links.key(visits.table)) if each]
    newest = ", ".join([*(f"{each} is null, {each} desc" for each in clocks), ip])
    visits.where({"text": f"{ip} not in ('', '0')", "integer": f"{ip} <> 0"}.get(address.kind, f"{ip} is not null"), "")
    visits.columns = {"user_id": user, "ip": ip, "place": f"row_number() over (partition by {user} order by {newest})"}
    alias = select.alias("visits")
    on = f"{select.equal(link.target, link.column, f'{alias}.user_id')} and {alias}.place = 1"
    select.joins.append(Join("left join", Source(visits, alias), on, is_summary=True))
    return f"{alias}.ip"


def _country(survey: Survey, select: Select, table: Table, path: list[tuple[Column, Column]]) -> Column | None:
    own_name = ("iso(code|2|alpha2)?|alpha2", "name") if table.called(".*(country|nation|countryregion)") else ()
    if path and (country := survey.samples.label(table, *own_name, *v.COUNTRY)):
        for ours, theirs in path:
            select.join(ours, theirs)
        return country
    for link in survey.links.parents(table) if len(path) < 3 else []:
        place = link.target.table
        new = place is not table and place not in select.aliases
        if new and place.called(v.PLACE) and survey.samples.is_unique(link.target):
            country = _country(survey, select, place, [*path, (link.column, link.target)])
            if country:
                return country
    return None


def _leave_out_non_customers(survey: Survey, select: Select, people: People) -> None:
    table, samples = people.table, survey.samples
    reasons = leave_out_flagged(survey, select, table, f"{v.DELETED}|{v.NOT_A_CUSTOMER}")
    for pattern, unwanted in ((v.ROLE, v.STAFF_ROLE), ("(account|user)?(status|state)", "deleted|removed|erased")):
        for column in table.named(pattern):
            if column.kind == "text" and not survey.links.of(column):
                seen = samples.filled(column).unique() if samples.whole(table) else samples.distinct(column, 50)
                out = sorted(each for each in seen if names.matches(unwanted, names.squashed(str(each))))
                if out and len(out) < len(seen):
                    reasons.append(f"{column.name} {' or '.join(out)}")
                    select.where(survey.sql.outside(select.ref(column), out), f"with {reasons[-1]}")
    for role, staff in _staff_roles(survey, table):
        reasons.append(f"a staff role in {role.name}")
        select.where(survey.sql.outside(select.ref(role), staff), f"with {reasons[-1]}")
    for link in survey.links.children(table, f".*({v.PERSON})(has)?role|role({v.PERSON})"):
        for role, staff in _staff_roles(survey, link.column.table) if not link.column.called(".*by.*") else []:
            holders = Select.of(survey.sql, role.table)
            holder = survey.sql.comparable(holders.ref(link.column), link.column.type, link.target.type)
            holders.where(f"{holder} is not null and {survey.sql.among(holders.ref(role), staff)}", "")
            _leave_out_other_holders(survey, holders, link)
            ours = survey.sql.comparable(select.ref(link.target), link.target.type, link.column.type)
            reasons.append(f"a staff role in {role.table}")
            select.where(f"{ours} not in", f"with {reasons[-1]}", subquery=holders.selecting({"id": holder}))
    if shared := owners.shared_accounts(survey, people):
        reasons.append("the name of a shared guest account")
        select.where(f"{select.ref(people.key)} not in {survey.sql.listed(shared)}", "as shared guest accounts")
    if reasons:
        survey.guess("users", f"Users with {' or '.join(reasons)} are left out", "they are gone, or no customers")


def _leave_out_other_holders(survey: Survey, holders: Select, link: Link) -> None:
    """Beside a user_type, a user_id may be from the table of administrators, and some customer's id too."""
    kind = survey.samples.label(holders.table, f"{re.escape(link.column.key.removesuffix('id'))}type")

    def is_other(model: str) -> bool:
        stem = names.table_stem(re.split(r"\W+", model)[-1])
        tables = [each for each in survey.tables if each.stem.endswith(stem)]
        return link.target.table not in tables and (bool(tables) or names.matches(v.STAFF, stem))

    if kind and (others := sorted(filter(is_other, filter(None, survey.samples.distinct(kind, 50))))):
        holders.where(survey.sql.outside(holders.ref(kind), others), "")


def _staff_roles(survey: Survey, table: Table) -> Iterator[tuple[Column, list[object]]]:
    """Each column that points to a table of roles, with the ids of those that staff have."""
    samples = survey.samples
    for link in survey.links.parents(table):
        if link.column.called("role(id)?") and (
            label := samples.label(link.target.table, "(role)?name|slug|title|code")
        ):
            roles = zip(samples.of(link.target), samples.of(label), strict=True)
            if staff := [key for key, name in roles if names.matches(v.STAFF_ROLE, names.squashed(name or ""))]:
                yield link.column, staff


def _add_features(survey: Survey, select: Select, people: People, used: set[Column]) -> None:
    features, left_out = [], defaultdict(list)
    for column in people.table.columns:
        if column in used or column in (people.key, people.identity) or column.name.lower() in ("id", *PROFILE_COLUMNS):
            continue
        figures = survey.samples.numbers(column)
        if figures is None or (column.kind == "text" and not _plain_figures(survey.samples.filled(column))):
            continue
        if kind := _not_a_measure(survey, column, figures.drop_nulls()):
            left_out[kind].append(column.name)
            continue
        try:
            select.columns[column.name] = (
                survey.number(select, column)
                if column.kind == "text"
                else survey.sql.arithmetical(select.ref(column), column.type)
            )
            features.append(column.name)
        except AnalyticsError:
            left_out["not all numbers"].append(column.name)
    if features:
        more = f" and {len(features) - 12} more" if len(features) > 12 else ""
        survey.guess("users", f"Features: {', '.join(features[:12])}{more}", "numeric, and no key, code, flag or enum")
    if left_out:
        kinds = "; ".join(f"{', '.join(columns)} ({kind})" for kind, columns in left_out.items())
        survey.guess("users", f"Not features: {kinds}")


def _plain_figures(sample: pl.Series) -> bool:
    return len(sample) > 0 and not values.text(sample).str.contains(r"^(0\d|\+)|[A-Za-z]{3}\s*\d").any()


def _not_a_measure(survey: Survey, column: Column, figures: pl.Series) -> str | None:
    parts = names.words(column.name) or ("",)
    if column.references or column.unique or parts[-1] in ("id", "key") or parts[0] == "id":
        return "keys"
    tally = column.called(".*((?<!ac)count|point|score|total|amount|spent|spend|balance)|(num|total|lineof).*")
    two_valued = len(figures) > 0 and figures.is_in([0.0, 1.0]).all()
    if column.kind == "boolean" or parts[0] in ("is", "has") or (two_valued and not tally):
        return "flags"
    epoch = len(figures) > 0 and (figures.is_between(9e8, 2.2e9) | figures.is_between(9e11, 2.2e12)).all()
    if not tally and (epoch or (column.named_like_a_time and survey.samples.holds_times(column))):
        return "dates"
    if column.called(v.BOOKKEEPING):
        return "codes"
    last = next((word for word in reversed(parts) if not word.isdigit()), "")
    kinds = (kind for kind, pattern in v.NOT_A_MEASURE.items() if names.matches(pattern, last))
    return None if tally else next(kinds, None)
