"""MySQL's TLS options, as each framework spells them, and the driver's arguments that honour all of them."""

import re
import secrets
import ssl
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from enum import IntEnum
from os.path import expanduser
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from analytics.errors import AnalyticsError, missing_extra


class Mode(IntEnum):
    DISABLED = 0
    PREFERRED = 1
    REQUIRED = 2
    VERIFY_CA = 3
    VERIFY_IDENTITY = 4


class Wish(NamedTuple):
    """The modes that an option allows."""

    least: Mode = Mode.DISABLED
    most: Mode = Mode.VERIFY_IDENTITY


def _folded(word: str) -> str:
    return re.sub(r"[-_\s]", "", word).lower()


def _switch(on: Wish, off: Wish) -> dict[str, Wish]:
    return {word: on if truth else off for word, truth in BOOLEANS.items()}


BOOLEANS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)
OFF, ENCRYPTED, UNVERIFIED = Wish(most=Mode.DISABLED), Wish(Mode.REQUIRED), Wish(most=Mode.REQUIRED)
SIGNED, IDENTIFIED = Wish(Mode.VERIFY_CA), Wish(Mode.VERIFY_IDENTITY)
#: MySQL's name first. The numbers are trilogy's.
MODE_NAMES = {
    OFF: "disabled disable ssl_mode_disabled 0",
    Wish(Mode.PREFERRED): "preferred prefer allow ssl_mode_preferred 4",
    ENCRYPTED: "required require trust ssl_mode_required 3",
    SIGNED: "verify_ca ssl_mode_verify_ca 2",
    IDENTIFIED: "verify_identity verify_full ssl_mode_verify_identity 1",
}
#: Here and below, an option's name is folded: ssl_mode, ssl-mode and sslMode are one.
WISHES: dict[str, dict[str, Wish]] = {
    "sslmode": {name: wish for wish, names in MODE_NAMES.items() for name in names.split()},
    "ssl": _switch(ENCRYPTED, OFF)
    | {'{"rejectUnauthorized":true}': IDENTIFIED, '{"rejectUnauthorized":false}': ENCRYPTED},
    "usessl": _switch(ENCRYPTED, OFF),
    "requiressl": _switch(ENCRYPTED, Wish()),
    "ssldisabled": _switch(OFF, Wish(Mode.PREFERRED)),
    "sslaccept": {"strict": IDENTIFIED, "accept_invalid_certs": Wish(Mode.REQUIRED, Mode.REQUIRED)},
    "trustservercertificate": _switch(UNVERIFIED, Wish()),
    **dict.fromkeys(("sslverifycert", "verifyservercertificate"), _switch(SIGNED, UNVERIFIED)),
    **dict.fromkeys(
        ("sslverify", "sslverifyidentity", "sslcheckhostname", "sslverifyservercert"),
        _switch(IDENTIFIED, Wish(most=Mode.VERIFY_CA)),
    ),
}
SETTINGS = {
    **dict.fromkeys(("sslca", "sslrootcert", "serversslcert"), "ca"),
    **dict.fromkeys(("sslpassword", "sslkeypassword"), "password"),
    **dict.fromkeys(("tlsversion", "tlsversions", "enabledtlsprotocols", "tlsminversion"), "versions"),
    **{f"ssl{name}": name for name in ("capath", "cert", "key", "identity", "cipher")},
}
#: Nothing older than 1.2 is ever used. The numbers are trilogy's.
VERSIONS = {
    **dict.fromkeys(("tlsv1", "tlsv1.0", "tlsv1.1", "tlsv1.2", "1", "2", "3"), ssl.TLSVersion.TLSv1_2),
    **dict.fromkeys(("tlsv1.3", "4"), ssl.TLSVersion.TLSv1_3),
}


def is_option(name: str) -> bool:
    return _folded(name) in WISHES or _folded(name) in SETTINGS


def driver_arguments(options: Mapping[str, str]) -> dict[str, Any]:
    settings = _settings(options)
    mode = _mode(options, has_ca="ca" in settings or "capath" in settings)
    if mode < Mode.REQUIRED:
        return {"ssl_disabled": mode == Mode.DISABLED}
    # Given only options, the driver checks no host name unless there is a CA file. So it gets a finished context.
    return {"ssl": _context(mode, settings)}


def _settings(options: Mapping[str, str]) -> dict[str, str]:
    roles = {name: SETTINGS[_folded(name)] for name in options if _folded(name) in SETTINGS}
    if "sslcert" in roles and not {"key", "ca", "capath"} & set(roles.values()):
        roles["sslcert"] = "ca"  # As Prisma means it. Rails means the client's certificate, which comes with a key.
    names: dict[str, str] = {}
    for name, role in roles.items():
        if options[names.setdefault(role, name)] != options[name]:
            raise _contradiction(names[role], name)
    if "identity" in names and "cert" in names:
        raise _contradiction(names["identity"], names["cert"])
    if "key" in names and "cert" not in names:
        raise AnalyticsError(f"The database URL has '{names['key']}' but no certificate for it. Add ssl_cert.")
    return {role: options[name] for role, name in names.items()}


def _mode(options: Mapping[str, str], has_ca: bool) -> Mode:
    wishes = {name: _wish(name, value) for name, value in options.items() if is_option(name)}
    if not wishes:
        return Mode.PREFERRED
    strictest = max(wishes, key=lambda name: wishes[name].least)
    laxest = min(wishes, key=lambda name: wishes[name].most)
    least, most = wishes[strictest].least, wishes[laxest].most
    if least > most:
        raise _contradiction(strictest, laxest)
    usual = Mode.PREFERRED
    if has_ca:
        stated = least == Mode.VERIFY_CA or "sslmode" in map(_folded, wishes)
        usual = Mode.VERIFY_CA if stated else Mode.VERIFY_IDENTITY
    return max(least, min(usual, most))


def _wish(name: str, value: str) -> Wish:
    if (choices := WISHES.get(_folded(name))) is None:
        return ENCRYPTED  # Whoever names a certificate or a cipher expects it to be used.
    for choice, wish in choices.items():
        if _folded(choice) == _folded(value):
            return wish
    first_names = {wish: choice for choice, wish in reversed(choices.items())}
    listed = ", ".join(choice for choice in choices if choice in first_names.values())
    raise AnalyticsError(f"{name}={value} in the database URL is not known. Choose from: {listed}.")


def _contradiction(one: str, other: str) -> AnalyticsError:
    return AnalyticsError(f"'{one}' and '{other}' in the database URL contradict each other. Keep one.")


def _context(mode: Mode, settings: Mapping[str, str]) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = mode == Mode.VERIFY_IDENTITY
    context.verify_mode = ssl.CERT_REQUIRED if mode >= Mode.VERIFY_CA else ssl.CERT_NONE
    # A CA file may hold an intermediate certificate, as Python allows by default from 3.13 on.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    files = {
        role: expanduser(settings[role]) for role in ("ca", "capath", "cert", "key", "identity") if role in settings
    }
    if authorities := files.get("ca") or files.get("capath"):
        with _using(f"the CA certificates in {authorities}"):
            context.load_verify_locations(files.get("ca"), files.get("capath"))
    elif mode >= Mode.VERIFY_CA:
        context.load_default_certs()
    password = settings.get("password", "")  # With None, OpenSSL would ask on the terminal.
    if "cert" in files:
        with _using(f"the client certificate {files['cert']} with its key and password"):
            context.load_cert_chain(files["cert"], files.get("key"), password)
    if "identity" in files:
        with _using(f"the client identity {files['identity']} with its password"):
            _load_pkcs12(context, Path(files["identity"]), password)
    if "cipher" in settings:
        with _using(f"the ciphers {settings['cipher']}"):
            context.set_ciphers(settings["cipher"])
    if "versions" in settings:
        with _using(f"the TLS versions {settings['versions']}"):
            context.minimum_version = min(VERSIONS[_folded(each)] for each in settings["versions"].split(","))
    return context


@contextmanager
def _using(what: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, KeyError) as error:
        reason = getattr(error, "strerror", None) or "it is not valid"
        raise AnalyticsError(f"Cannot use {what}: {reason}. Correct the database URL.") from None


def _load_pkcs12(context: ssl.SSLContext, file: Path, password: str) -> None:
    """Python's ssl reads only PEM, and only from a file. The key is never on disk in the clear."""
    try:
        from cryptography.hazmat.primitives.serialization import (
            BestAvailableEncryption,
            Encoding,
            PrivateFormat,
            pkcs12,
        )
    except ImportError:
        raise missing_extra("sslidentity", "mysql") from None
    key, certificate, chain = pkcs12.load_key_and_certificates(file.read_bytes(), password.encode() or None)
    if key is None or certificate is None:
        raise ValueError(file)
    passing = secrets.token_hex().encode()
    blocks = [each.public_bytes(Encoding.PEM) for each in (certificate, *chain)]
    blocks.append(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, BestAvailableEncryption(passing)))
    with TemporaryDirectory() as folder:
        pem = Path(folder, "identity.pem")
        pem.write_bytes(b"".join(blocks))
        context.load_cert_chain(pem, password=passing)
