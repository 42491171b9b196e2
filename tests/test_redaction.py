import json

import pytest

from tests.support.internals.commands import Report, as_json
from tests.support.internals.system import child_environment, redact, redact_code, redact_url


@pytest.mark.parametrize(
    "text",
    [
        '{"site":"https://acme.com","plan":"pro","email":"bob@acme.com"}',
        '{"site":"https://acme.com:8443","email":"bob@acme.com"}',
        "{'site':'https://acme.com:8443','email':'bob@acme.com'}",
        "https://acme.com,2024-01-05T10:30:00,1200,bob@acme.com",
        "https://acme.com:8080;1200;bob@acme.com",
        "|https://acme.com|10:30|bob@acme.com|",
        "https://acme.com?at=10:30&to=bob@acme.com",
        "http://[::1]:8080,bob@acme.com",
        r"file://C:\Users\bob@acme",
        'f"postgresql://{user}:{pw}@{host}/shop"',
        "f\"postgresql://ann:{quote(os.environ['PW'])}@db/shop\"",
        '"postgresql://ann:"+pw+"@db"',
        "'postgresql://ann:'+pw+'@db'",
        '"mysql://%s:%s@%s" % parts',
        "redis://:${REDIS_PASSWORD}@cache and redis://:$PW@cache",
        "postgresql://user:password@host and mongodb://me:<password>@host",
    ],
)
def test_data_and_code_without_a_password_are_left_as_they_are(text):
    assert redact(text) == redact_code(text) == text


@pytest.mark.parametrize("user", ["ann", "", "{user}", "ann.lee%40acme"])
@pytest.mark.parametrize(
    "password", ["hunter2", "1234", "p#s,s;w'd!", "$3cr3t", "a{b}c", "x:y", "secret", "token"]
)
def test_a_password_in_a_url_is_masked_and_the_rest_is_kept(user, password):
    row = '{"dsn":"pg://%s:%s@db/shop","email":"bob@acme.com"}'
    assert redact(row % (user, password)) == row % (user, "[redacted]")


@pytest.mark.parametrize("password", ["password", "$ecret", "123#abc", 'a"b'])
def test_the_password_of_a_url_in_use_is_masked_whatever_it_looks_like(password):
    assert redact_url(f"https://ann:{password}@host/v1") == "https://ann:[redacted]@host/v1"


def test_a_child_gets_no_url_whose_password_only_looks_like_a_placeholder(monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "pg://ann:$ecret@db")
    assert "DATABASE_URL" not in child_environment()


@pytest.mark.parametrize("secret", ['say "open sesame"', r"back\slash-1", "clé-secrète"])
def test_a_secret_is_masked_in_json_output_however_json_spells_it(monkeypatch, secret):
    monkeypatch.setenv("DB_PASSWORD", secret)
    assert json.loads(as_json(Report({"echo": secret}))) == {"echo": "[redacted]"}
