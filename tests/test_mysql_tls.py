"""MySQL's TLS is never weaker than asked, on servers with certificates made here."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from analytics.db import urls
from analytics.db.connect import open_database
from analytics.errors import AnalyticsError
from tests.conftest import MYSQL, unavailable
from tests.servers import SERVERS


@pytest.fixture(scope="module")
def certificates():
    """The server's certificate is for localhost, and so not for 127.0.0.1. Its account must be able to read it."""
    if not shutil.which("openssl"):
        unavailable("openssl is not installed")
    with tempfile.TemporaryDirectory() as folder:

        def openssl(command):
            subprocess.run(["openssl", *command.split()], cwd=folder, check=True, capture_output=True)

        new = "req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -keyout {0}.key -out {0}.pem"
        signed = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE"
        for name in ("ca", "other"):
            openssl(f"{new.format(name)} -subj /CN={name}")
        for name in ("localhost", "client"):
            openssl(f"{new.format(name)} -subj /CN={name} {signed} -addext subjectAltName=DNS:{name}")
        openssl("pkcs12 -export -in client.pem -inkey client.key -out client.p12 -passout pass:hunter2")
        openssl("pkey -in client.key -aes256 -out locked.key -passout pass:hunter2")
        for path in (Path(folder), *Path(folder).iterdir()):
            path.chmod(0o755)
        yield Path(folder)


@pytest.fixture(scope="module", params=["mariadb", MYSQL])
def secure(request, certificates):
    if not SERVERS[request.param].installed():
        unavailable(f"{request.param} is not installed")
    files = {"ca": "ca.pem", "cert": "localhost.pem", "key": "localhost.key"}
    server = SERVERS[request.param](options=[f"--ssl-{role}={certificates / file}" for role, file in files.items()])
    server.execute("create user certified@localhost require x509")
    server.execute("grant select on *.* to certified@localhost")
    yield server
    server.remove()


@pytest.fixture(autouse=True)
def among_the_certificates(empty_folder, certificates):
    shutil.copytree(certificates, ".", dirs_exist_ok=True)


def encrypted(server, options, host="localhost", user="root"):
    with open_database(urls.parse(f"mysql://{user}@{host}:{server.port}/mysql?{options}")) as db:
        return bool(db.execute("show session status like 'Ssl_cipher'")[0][1])


REQUIRED = [
    *("ssl_mode=required", "ssl-mode=REQUIRED", "ssl_mode=SSL_MODE_REQUIRED", "sslmode=require", "ssl_mode=3"),
    *("ssl=true", "useSSL=true&requireSSL=true&verifyServerCertificate=false", "sslMode=REQUIRED"),
    *("sslaccept=accept_invalid_certs&sslcert=other.pem", "tls_version=TLSv1.3"),
]
VERIFY_CA = [
    *("ssl_mode=verify_ca&sslca={}", "ssl_mode=required&ssl-ca={}", "ssl_verify_cert=true&ssl_ca={}"),
    *("sslca={}&sslverify=false", "useSSL=true&verifyServerCertificate=true&serverSslCert={}"),
]
VERIFY_IDENTITY = [
    *("ssl_mode=SSL_MODE_VERIFY_IDENTITY&sslca={}", "ssl-ca={}", "sslaccept=strict&sslcert={}", "sslcert={}"),
    *("sslmode=verify-full&sslrootcert={}", "ssl_mode=required&sslverify=true&sslca={}"),
]


@pytest.mark.parametrize("options", [*REQUIRED, "", "ssl_disabled=false", "ssl_mode=preferred"])
def test_encrypted_without_checks(secure, options):
    assert encrypted(secure, options, "127.0.0.1")


@pytest.mark.parametrize("options", ["ssl_mode=DISABLED", "ssl_disabled=true", "useSSL=false", "sslmode=disable"])
def test_turned_off(secure, options):
    assert not encrypted(secure, options)


@pytest.mark.parametrize("options", VERIFY_CA + VERIFY_IDENTITY)
def test_the_ca_and_the_host_name_are_checked_as_asked(secure, options):
    assert encrypted(secure, options.format("ca.pem"))
    with pytest.raises(AnalyticsError, match="certificate was refused"):
        encrypted(secure, options.format("other.pem"))
    if options in VERIFY_CA:
        assert encrypted(secure, options.format("ca.pem"), "127.0.0.1")
    else:
        with pytest.raises(AnalyticsError, match="mismatch"):
            encrypted(secure, options.format("ca.pem"), "127.0.0.1")


@pytest.mark.parametrize("options", ["ssl_mode=verify_identity", "sslaccept=strict", 'ssl={"rejectUnauthorized":true}'])
def test_without_a_ca_file_the_systems_are_used_and_the_host_is_still_checked(secure, options, monkeypatch):
    with pytest.raises(AnalyticsError, match="certificate was refused"):
        encrypted(secure, options)
    monkeypatch.setenv("SSL_CERT_FILE", os.path.abspath("ca.pem"))
    assert encrypted(secure, options)
    with pytest.raises(AnalyticsError, match="mismatch"):
        encrypted(secure, options, "127.0.0.1")


@pytest.mark.parametrize(
    "options",
    [
        "sslcert=client.pem&sslkey=client.key",
        "ssl_ca=ca.pem&ssl_cert=client.pem&ssl_key=locked.key&ssl_key_password=hunter2",
        "sslcert=ca.pem&sslidentity=client.p12&sslpassword=hunter2",
    ],
)
def test_a_client_certificate(secure, options):
    with pytest.raises(AnalyticsError, match="Access denied"):
        encrypted(secure, "ssl=true", user="certified")
    assert encrypted(secure, options, user="certified")


@pytest.mark.parametrize("options", [*REQUIRED, *VERIFY_CA, *VERIFY_IDENTITY, "read_default_file=my.cnf"])
def test_never_clear_text_when_the_server_has_no_tls(servers, options):
    Path("my.cnf").write_text("[client]\nssl-mode = REQUIRED\n")
    with pytest.raises(AnalyticsError, match="the server offers none"):
        encrypted(servers("mariadb"), options.format("ca.pem"))


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("ssl_mode=requierd", "ssl_mode=requierd .* disabled, preferred, required, verify_ca, verify_identity"),
        ("ssl=maybe", "ssl=maybe"),
        ("ssl_mod=required", "'ssl_mod'"),
        ("trustCertificateKeyStoreUrl=x", "'trustCertificateKeyStoreUrl'"),
        ("useSSL=false&requireSSL=true", "'requireSSL' and 'useSSL'"),
        ("ssl_mode=disabled&ssl_ca=ca.pem", "'ssl_ca' and 'ssl_mode'"),
        ("sslaccept=accept_invalid_certs&ssl_mode=verify_ca", "'ssl_mode' and 'sslaccept'"),
        ("ssl_mode=required&ssl_mode=disabled", "'ssl_mode' twice"),
        ("sslca=ca.pem&ssl_ca=other.pem", "'sslca' and 'ssl_ca'"),
        ("sslkey=client.key", "'sslkey' but no certificate"),
        ("ssl_ca=absent.pem", "absent.pem: No such file"),
        ("ssl_cert=client.pem&ssl_key=locked.key", "client.pem with its key and password"),
        ("sslidentity=client.p12&sslpassword=wrong", "client.p12 with its password"),
        ("tls_version=SSLv3", "SSLv3"),
        ("connect_timeout=soon", "connect_timeout=soon"),
        ("local_infile=perhaps", "local_infile=perhaps"),
    ],
)
def test_the_unknown_and_the_contradictory_are_refused_by_name(servers, options, complaint):
    with pytest.raises(AnalyticsError, match=complaint):
        encrypted(servers("mariadb"), options)
