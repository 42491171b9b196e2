import json
import logging
import subprocess
import sys
from base64 import b64encode
from hashlib import sha256
from random import Random

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from jupyter_dsh_market import DshError, Market
from tests.support.credentials import LABELLED, made_up
from tests.support.internals.commands import Report, as_json
from tests.support.internals.system import (
    MASK,
    StreamFilter,
    child_environment,
    masking_many,
    redact,
    redact_code,
    redact_json,
    redact_url,
    restore_secrets,
)
from tests.support.repositories import write_tree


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


@pytest.mark.parametrize(
    "value", [[], {}, 1e22, 10**30, "é\u202e", "\udc80", float("nan"), {1: ()}]
)
def test_json_output_is_what_the_standard_library_would_write(value):
    data = {"values": [value, None]}
    assert as_json(Report(data)) == json.dumps(data, indent=2)


@pytest.mark.parametrize("name", ["key", "sig", "appid", "X-Amz-Signature", "X-Goog-Signature"])
def test_a_key_in_the_query_of_a_url_is_masked(name):
    key = made_up(Random(name), 24)
    assert redact(f"/?{name}={key}&{name}={key}") == f"/?{name}={MASK}&{name}={MASK}"
    assert redact(f"/?x{name}={key}") == f"/?x{name}={key}"


@pytest.mark.parametrize("before", ["", "...", "é ", "é", "\udc80", r"a\n"])
def test_a_token_is_masked_whatever_stands_before_it(before):
    masked = redact(f"{before}ghp_{made_up(Random(0), 36)}.")
    assert masked == f"{before}{MASK}.".encode(errors="replace").decode()


@settings(phases=[Phase.generate])
@given(st.randoms(use_true_random=True), st.integers(8, 60), st.integers(1, 40))
def test_only_the_credential_is_masked_however_a_stream_is_cut(random, length, piece):
    secret = made_up(random, length)
    text = "\n".join(random.sample(LABELLED, 8))
    assert redact(text.replace("§", secret)) == text.replace("§", MASK)
    assert redact(text.replace("§", MASK)) == text.replace("§", MASK)
    stream, whole = StreamFilter(), text.replace("§", secret)
    shown = [stream.feed(whole[at : at + piece]) for at in range(0, len(whole), piece)]
    assert "".join(shown) + stream.flush() == text.replace("§", MASK)


ORDINARY = [
    "connect(user=user, password=password)",
    "password = getpass.getpass('Password: ') + input('Token: ')",
    "api_key = os.environ['API_KEY']",
    "def login(password: str, token: str | None = None):",
    "secret_key = s3_settings.secret_key",
    'OpenAI(api_key="your-key-here", max_tokens=4096)',
    'headers = {"Authorization": f"Bearer {token}"}',
    'tokenizer(pad_token="[PAD]", eos_token="</s>"), {"token": "running"}',
    'df.sort_values(key="customer_id").merge(other, on="order_key")',
    "The password is required, and the token is short-lived.",
    "PWD=/workspace",
    "postgres, postgresql and POSTGRES_USER",
]
IDS = st.one_of(
    st.uuids().map(str),
    st.binary().map(lambda data: sha256(data).hexdigest()),
    st.randoms(use_true_random=True).map(lambda random: b64encode(random.randbytes(3000)).decode()),
    st.integers().map(str),
    st.datetimes().map(str),
)
FIELDS = st.sampled_from(["id", "sha", "image/png", "key", "customer_key", "nextPageToken"])


@given(st.lists(st.sampled_from(ORDINARY) | IDS | st.text()), st.dictionaries(FIELDS, IDS))
def test_text_with_no_credential_passes_unchanged(monkeypatch, lines, record):
    monkeypatch.setenv("POSTGRES_PASSWORD", "postgres")
    text = "\n".join([*lines, json.dumps(record), repr(record)])
    assert redact(text) == redact_code(text) == restore_secrets(text, text) == text
    assert redact_json(record) == record


def test_an_ordinary_word_is_masked_where_it_is_labelled_as_a_password():
    text = "POSTGRES_PASSWORD=§\npostgresql://postgres:§@db"
    assert redact(text.replace("§", "postgres")) == text.replace("§", MASK)


@pytest.mark.parametrize(
    "piece", ["password=", "token ", "://a:", "eyJa.", "pwd='\\", "a-", "curl ", "sk-A1"]
)
def test_hostile_text_does_not_take_quadratic_time(piece):
    """A megabyte would take hours if it did, and the suite's time limit would end this test."""
    assert redact(piece * (10**6 // len(piece)) + "\nend").endswith("end")


def test_alike_lines_get_their_own_secrets_back_or_the_edit_is_refused():
    form = "[a]\npassword = '{}'\n[b]\npassword = '{}'\nn = {}"
    original = form.format("first-1", "second-2", 1)
    edited = form.format(MASK, MASK, 2)
    assert restore_secrets(original, edited) == form.format("first-1", "second-2", 2)
    for unclear in (
        f"[b]\npassword = '{MASK}'",
        f"[b]\npassword = '{MASK}'\n[a]\npassword = '{MASK}'",
    ):
        with pytest.raises(DshError, match="stands for a secret"):
            restore_secrets(original, unclear)


def test_code_under_review_hides_nothing_that_could_run():
    code = "password='rm -r data'; $password"
    assert redact_code(code) == code


def test_the_log_is_silent_until_a_setting_turns_it_on(home, capfd, monkeypatch):
    monkeypatch.setenv("SERVICE_TOKEN", secret := made_up(Random(0), 20))
    log, file = logging.getLogger("jupyter_dsh_market.test"), home / "logs/dsh.log"
    assert not Market().config
    monkeypatch.setattr(logging.root, "handlers", [logging.StreamHandler()])
    log.error("unheard")
    assert capfd.readouterr().err == ""

    config = {"LogSettings": {"level": "INFO", "file": str(file)}}
    write_tree(home, {".jupyter/jupyter_dsh_config.json": json.dumps(config)})
    assert Market().config
    log.debug("unheard")
    log.info("Used %s", secret, exc_info=OSError(secret))
    expected = f"INFO jupyter_dsh_market.test: Used {MASK}\nOSError: {MASK}\n"
    assert file.read_text().split(" ", 3)[3] == expected


def test_loading_the_rules_for_tokens_leaves_the_users_warnings_on():
    script = (
        "import sys, warnings\n"
        "from jupyter_dsh_market.system.secrets import redact\n"
        "redact('AbC1dE2FgH3' * 3)\n"
        "assert 'detect_secrets' in sys.modules\n"
        "warnings.warn('still shown')"
    )
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (ended.returncode, "UserWarning: still shown" in ended.stderr) == (0, True)


def test_a_key_that_is_set_after_a_block_of_many_texts_is_masked_too(monkeypatch):
    first, second = "qv81Lm0zKc5TxR2w", "Hn47sPd9eYb3JuA6"
    monkeypatch.setenv("FIRST_API_KEY", first)
    with masking_many(), masking_many():
        assert redact(f"{first} {second}") == f"{MASK} {second}"
    monkeypatch.setenv("SECOND_API_KEY", second)
    assert redact(f"{first} {second}") == f"{MASK} {MASK}"
