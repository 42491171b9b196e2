"""A key that is typed for `%dsh model`, and the test of a model."""

import os

import pytest

from tests.support.model import KEY, ScriptedModel, call


@pytest.fixture
def keyless(kernel):
    kernel.do(
        "import os\nfor name in ('MODEL', 'BASE_URL', 'API_KEY'): del os.environ['DSH_' + name]"
    )
    return kernel


def test_a_test_reports_a_wrong_key_and_changes_nothing(keyless, model):
    line = f"%dsh model scripted --base-url {model.url} --ask-key --test"
    refused = keyless.run(line, by="notebook", answers=["a-wrong-key-123456"])
    assert refused.prompts[0]["password"]
    assert "was refused" in refused.error
    assert "Check the key that you typed." in refused.error
    model.script("OK")
    assert "scripted answered in" in keyless.do(line, by="notebook", answers=[f' "{KEY}" ']).text
    assert "No model is chosen" in keyless.run("%dsh model").error
    assert "is not set" in keyless.do(f"%dsh model scripted --base-url {model.url}").text


def test_a_saved_key_is_private_masked_and_sent_only_to_its_own_endpoint(keyless, model, home):
    line = f"%dsh model scripted --base-url {model.url}/ --ask-key"
    keyless.do(line, by="notebook", answers=[KEY])
    assert not (home / ".dsh/market/api-keys.json").exists()
    keyless.do(f"%dsh model scripted --base-url {model.url} --save")
    holders = [
        path for path in home.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()
    ]
    assert holders == [home / ".dsh/market/api-keys.json"]
    assert os.name == "nt" or holders[0].stat().st_mode & 0o777 == 0o600
    assert KEY not in keyless.value("str(os.environ.copy())")

    model.script(call("Read", file_path=str(holders[0])), f"It is {KEY}.")
    run = keyless.do("%%dsh\nWhat is my key?")
    assert "denied" in run.text
    assert KEY not in run.text + model.sent()

    with ScriptedModel() as other:
        assert not keyless.run(f"%dsh model scripted --base-url {other.url} --test").ok
        assert [headers["Authorization"] for headers in other.headers] == ["Bearer none"]
    assert "is not set" in keyless.do("%dsh model --forget-key").text
    assert KEY not in holders[0].read_text()
