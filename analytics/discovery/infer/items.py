"""The items query: from a variant or a stock copy up to the product, and on to its category."""

from analytics.discovery.infer.activity import Activity
from analytics.discovery.infer.flags import flag_tests, is_flag_or_date
from analytics.discovery.query import Select, Source
from analytics.discovery.schema import names
from analytics.discovery.schema import vocabulary as v
from analytics.discovery.schema.catalog import Column, Table
from analytics.discovery.schema.joins import Link
from analytics.discovery.survey import Survey

LABEL = ("name|title|label", *v.CATEGORY_COLUMN, *v.SUBCATEGORY_COLUMN, ".*name")


def add_items(survey: Survey, events: Select, activity: Activity, link: Link | None) -> str | None:
    """Add the items query to what is found, and give the expression for an event's item."""
    link = link or _unnamed_link(survey, activity)
    if link is None:
        return _from_events(survey, events, activity)
    path = [link]
    while len(path) < 3 and (step := _step_up(survey, path[-1], events)):
        events.join(path[-1].column, path[-1].target)
        path.append(step)
    key = path[-1].target
    survey.guess("items", f"Items are the rows of {key.table}", "; ".join(map(str, path)))
    select = survey.found.selects["items"] = Select.of(survey.sql, key.table)
    select.columns["id"] = select.ref(key)
    select.grouped = not survey.samples.is_unique(key)
    if name := survey.samples.label(key.table, v.PRODUCT_NAME, v.PLAIN_NAME):
        select.columns["name"] = select.ref(name)
    elif translated := _translated_name(survey, select, key.table):
        select.columns["name"] = translated
    elif name := survey.samples.label(key.table, v.DESCRIPTION, ".*name", "sku|model"):
        select.columns["name"] = select.ref(name)
    _add_categories(survey, select, key)
    if not select.grouped:
        _add_availability(survey, select, key.table)
    return events.ref(path[-1].column)


def _unnamed_link(survey: Survey, activity: Activity) -> Link | None:
    catalogues = (each for each in survey.tables if each.called(v.PRODUCT) and each is not activity.detail)
    return next(filter(None, (survey.links.by_values(activity.detail, each) for each in catalogues)), None)


def _step_up(survey: Survey, link: Link, events: Select) -> Link | None:
    table = link.target.table
    nameless = not table.named(*v.ITEM_NAME)
    if table in events.aliases or not (table.called(v.VARIANT) or table.called("(product|item).+") or nameless):
        return None
    for step in survey.links.parents(table):
        above = step.target.table
        product = above.called(f".*({v.PRODUCT})(template)?|{v.VARIANT}") or above.called(f"{table.stem}type")
        if product and above is not table and survey.samples.has_values(step.column):
            return step if survey.samples.is_unique(link.target) else None
    return None


def _from_events(survey: Survey, events: Select, activity: Activity) -> str | None:
    table, samples = activity.detail, survey.samples
    named = table.named(*v.ITEM_COLUMN, *((v.PLAIN_NAME, v.DESCRIPTION) if activity.lines else ()))
    if table.named(*v.QUANTITY):
        named += table.named(v.DESCRIPTION, *v.CATEGORY_COLUMN)
    row = survey.links.key(table)
    own = (activity.owner, row if row and samples.looks_unique(row) else None)
    key = next((each for each in named if each not in own and samples.has_values(each)), None)
    if key is None:
        return None
    survey.guess("items", f"Items are the distinct values of {key}", "there is no table of them")
    select = survey.found.selects["items"] = Select.of(survey.sql, table)
    select.grouped = True
    select.columns["id"] = select.ref(key)
    select.where(f"{select.ref(key)} is not null", "")
    naming = v.ITEM_NAME if activity.is_sale else (v.PRODUCT_NAME,)
    roles = {"name": naming, "category": v.CATEGORY_COLUMN, "subcategory": v.SUBCATEGORY_COLUMN}
    labels = {role: label for role, patterns in roles.items() if (label := samples.label(table, *patterns))}
    for role, label in labels.items():
        select.columns[role] = select.ref(label) if label is key else f"nullif({select.ref(label)}, '')"
    if labels.get("name", key) is not key:
        _keep_usual_name(survey, select, key, labels)
    return events.ref(key)


def _keep_usual_name(survey: Survey, select: Select, key: Column, labels: dict[str, Column]) -> None:
    """An item's commonest description: a few of its rows say 'damaged' or '?' instead.

    This takes the table's place. Joined to it, SQLite would scan all the descriptions for every row.
    """
    item, text = survey.sql.name(key.name), survey.sql.name(labels["name"].name)
    columns = {column.name: survey.sql.name(column.name) for column in (key, *labels.values())}
    alias, ranking = select.alias(key.table), f"coalesce({text}, '') = '', count(*) desc, {text}"
    rank = {"name_rank": f"row_number() over (partition by {item} order by {ranking})"}
    ranked = Select(survey.sql, Source(key.table)).selecting(columns | rank, group_by=columns.values())
    select.source = Source(ranked, alias)
    select.columns["name"] = f"case when {alias}.name_rank = 1 then {select.columns['name']} end"


def _translated_name(survey: Survey, select: Select, table: Table) -> str | None:
    for link in survey.links.children(table, ".*(translation|lang|description|i18n|locale)"):
        if label := survey.samples.label(link.column.table, v.PRODUCT_NAME, v.PLAIN_NAME):
            translations = Select.of(survey.sql, label.table)
            translations.columns["name"] = f"min({translations.ref(label)})"
            return f"{select.join_summary(f'{table} names', translations, {'id': (link.target, link.column)})}.name"
    return None


def _category_links(survey: Survey, table: Table) -> list[Link]:
    links = [link for link in survey.links.parents(table) if link.target.table is not table]
    links = [link for link in links if link.target.table.called(v.CATEGORY) and survey.samples.has_values(link.column)]
    links = [link for link in links if not link.target.table.called(".*(tax(?!on)|shipping).*")]
    return [link for link in links if survey.samples.is_unique(link.target)]


def _add_categories(survey: Survey, select: Select, key: Column) -> None:
    table, samples = key.table, survey.samples
    links = _category_links(survey, table)[:2]
    if len(links) == 1:
        links += _category_links(survey, links[0].target.table)[:1]
        links.reverse()
    else:
        links.sort(key=lambda link: samples.size(link.target.table))
    labels: list[tuple[str, Column]] = []
    for link in sorted(links, key=lambda link: link.column.table is not table):
        select.join(link.column, link.target)
    for link in links:
        label = samples.label(link.target.table, *LABEL)
        translated = None if label else _translated_name(survey, select, link.target.table)
        labels.append((translated or select.ref(label or link.target), label or link.target))
    if not labels:
        own = filter(None, (samples.label(table, *each) for each in (v.CATEGORY_COLUMN, v.SUBCATEGORY_COLUMN)))
        labels = [(select.ref(column), column) for column in own]
    of_many = [] if labels else _first_of_many(survey, select, table)
    labels = labels or of_many
    if not labels and (code := samples.first(table, "(category|genre|department)id") or samples.label(table, "type")):
        labels = [(select.ref(code), code)]
    for role, (expression, column) in zip(("category", "subcategory"), labels, strict=False):
        select.columns[role] = expression
        survey.guess("items", f"The {role} is {column}", "the first by name of each item's" if of_many else "")


def _first_of_many(survey: Survey, select: Select, table: Table) -> list[tuple[str, Column]]:
    """An item in several categories gets one, or a join would repeat it."""
    for link in survey.links.children(table, ".*(categor|genre|taxon|collection|department).*"):
        pairs = Select.of(survey.sql, link.column.table)
        onward = next(iter(_category_links(survey, link.column.table)), None)
        if onward:
            pairs.join(onward.column, onward.target, "join")
        label = survey.samples.label(onward.target.table if onward else link.column.table, *LABEL)
        name = pairs.ref(label) if label else onward and _translated_name(survey, pairs, onward.target.table)
        if name:
            pairs.columns["name"] = f"min({name})"
            select.aliases["categories"] = "first_category"
            alias = select.join_summary("categories", pairs, {"item_id": (link.target, link.column)})
            return [(f"{alias}.name", label or (onward or link).target)]
    return []


def _add_availability(survey: Survey, select: Select, table: Table) -> None:
    withdrawn = [each for each in table.named(v.WITHDRAWN) if is_flag_or_date(survey, each)]
    on_offer = [
        each for each in table.named(v.ON_OFFER) if is_flag_or_date(survey, each) and survey.samples.has_values(each)
    ]
    tests = [flag_tests(survey, select, each).is_unset for each in withdrawn]
    tests += [flag_tests(survey, select, each).is_set for each in on_offer]
    if state := survey.samples.label(table, "status|state"):
        seen = survey.samples.distinct(state, 50)
        if gone := sorted(each for each in seen if names.matches(v.WITHDRAWN_STATE, names.squashed(str(each)))):
            tests.append(survey.sql.outside(select.ref(state), gone))
            on_offer.append(state)
    if tests:
        select.columns["available"] = f"({' and '.join(tests)})"
        survey.guess(
            "items", f"Whether an item is on offer follows {', '.join(each.name for each in withdrawn + on_offer)}"
        )
