"""What the fillers share: Django's set-up, a seeded year of shoppers, and the file that holds the truth."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from random import Random

import django
import time_machine
from django.conf import settings
from django.core.management import call_command

OPENING = datetime(2025, 1, 1, tzinfo=UTC)
GOODS = {
    "Coffee": {"Espresso beans": "12.50", "Filter roast": "9.90", "Decaf": "10.40", "Tasting box": "34.00"},
    "Brewing": {"Hand grinder": "64.00", "Kettle": "48.75", "Dripper": "21.00", "Paper filters": "4.95"},
    "Tableware": {"Mug": "14.00", "Carafe": "27.30", "Travel cup": "19.99"},
}
FIRST_NAMES = ["Anna", "Ben", "Carla", "David", "Emma", "Farid", "Grace", "Hugo", "Ines", "Jonas", "Karin", "Luis"]
LAST_NAMES = ["Adams", "Becker", "Costa", "Dunn", "Evans", "Fischer", "Garcia", "Hall", "Ito", "Jones", "Khan", "Lund"]

random = Random(0)


@dataclass(frozen=True)
class Person:
    first_name: str
    last_name: str
    email: str

    @property
    def name(self):
        return f"{self.first_name} {self.last_name}"


@dataclass(frozen=True)
class Sale:
    """What the shop kept of one order, without tax and shipping and with them. A guest's address is no account's."""

    net: Decimal
    gross: Decimal
    by_guest: bool


def person(number):
    first, last = random.choice(FIRST_NAMES), random.choice(LAST_NAMES)
    return Person(first, last, f"{first}.{last}{number}@example.com".lower())


ACCOUNTS = [person(number) for number in range(120)]


def migrate(*modules, **options):
    """Sets Django up with the modules' settings and a new database, and stops the clock at the shop's opening."""
    database = {"NAME": "db.sqlite3", "OPTIONS": {"init_command": "pragma synchronous = off"}}
    common = {
        "DATABASES": {"default": {"ENGINE": "django.db.backends.sqlite3", **database}},
        "EMAIL_BACKEND": "django.core.mail.backends.dummy.EmailBackend",
        "SECRET_KEY": "benchmark",
        "TIME_ZONE": "UTC",
    }
    defaults = {name: value for module in modules for name, value in vars(module).items() if name.isupper()}
    settings.configure(**defaults | options | common)
    django.setup()
    call_command("migrate", verbosity=0)
    time_machine.travel(OPENING, tick=False).start()


def register(account):
    from django.contrib.auth.models import User

    return User.objects.create_user(account.email.split("@")[0], **vars(account))


def visits(count):
    """Yields who buys and whether they signed in, with the clock at the time of each purchase."""
    keenness = [random.paretovariate(2) for _ in ACCOUNTS]
    for number, second in enumerate(sorted(random.sample(range(365 * 24 * 3600), count))):
        account = random.choices(ACCOUNTS, keenness)[0]
        ways = [(account, True), (account, False), (person(len(ACCOUNTS) + number), False)]
        with time_machine.travel(OPENING + timedelta(seconds=second), tick=False):
            yield random.choices(ways, [74, 8, 18])[0]


def basket_of(products):
    return [(product, random.choice([1, 1, 1, 2, 3])) for product in random.sample(products, random.randint(1, 4))]


def one_of(**weights):
    return random.choices(list(weights), list(weights.values()))[0]


def write_truth(sales, why):
    guests = [sale for sale in sales if sale.by_guest]
    totals = {
        "net": sum(sale.net for sale in sales),
        "gross": sum(sale.gross for sale in sales),
        "guests": sum(sale.net for sale in guests),
        "guests_gross": sum(sale.gross for sale in guests),
    }
    truth = {name: round(float(total), 2) for name, total in totals.items()} | {"why": " ".join(why.split())}
    Path("truth.json").write_text(json.dumps(truth, indent=2) + "\n")
