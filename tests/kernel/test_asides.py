from tests.support.model import fail


def test_an_aside_is_no_part_of_the_conversation_or_of_its_recording(kernel, model, project):
    def ask(prompt, aside=""):
        metadata = {"dshAside": aside} if aside else {}
        return kernel.run(f"%%dsh\n{prompt}", by="notebook", cell="one", metadata=metadata)

    model.script("Apples.", "Bananas.", "Cherries.", fail(400, "No."), "Dates.")
    kernel.do("%dsh session fruit")
    assert ask("First").ok
    recording = (project / ".dsh/sessions/fruit.jsonl").read_text()

    assert ask("Explain", aside="a").ok
    assert ask("Why?", aside="a").ok
    assert "Bananas." in model.sent()
    assert not ask("Fix", aside="b").ok
    assert "Bananas." not in model.sent()
    assert (project / ".dsh/sessions/fruit.jsonl").read_text() == recording

    kernel.do("%%dsh\nSecond", by="notebook", cell="two")
    replies = [
        each["content"] for each in model.requests[-1]["messages"] if each["role"] == "assistant"
    ]
    assert replies == ["Apples."]
    assert "Dates." in (project / ".dsh/sessions/fruit.jsonl").read_text()
