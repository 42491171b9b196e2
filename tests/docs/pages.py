"""Reads the manual. A test takes a section's fences as `first, second = examples("page#anchor")`.

test_pages.py finds those assignments, and so knows which fences are run.
"""

import re
from collections import defaultdict
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
NOT_RUN = {
    "python3 -m venv .venv && ": "It installs from PyPI. browser/test_demo.py runs the demo.",
    "python3 tests/run.py": "It runs these tests.",
    "%pip install ": "It installs from PyPI. The extra that it names is checked.",
    "python -m tests.benchmarks": "It takes minutes. benchmarks/test_smoke.py runs it in small.",
    "llama-server ": "It serves the benchmark's real model, which has to be downloaded.",
    "DSH_TEST_MODEL_URL=": "It needs that real model.",
    "npm install --prefix ": "It installs the benchmark's peers.",
    'python -m venv "$DSH_TEST_PEERS/': "It installs the benchmark's peers.",
    '"$DSH_TEST_PEERS/': "It installs the benchmark's peers.",
}
"""How each line that cannot run begins, and why."""


def tokens(page):
    return MarkdownIt().enable("table").parse(PAGES[page].read_text("utf-8"))


def inline(page):
    return [child for token in tokens(page) for child in token.children or ()]


def sections(page):
    """Each heading's anchor, as GitHub makes it, and the fences before the next heading."""
    found, every = defaultdict(list), tokens(page)
    for index, token in enumerate(every):
        if token.type == "heading_open":
            title = "".join(child.content for child in every[index + 1].children)
            fences = found[re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")]
        elif token.type in ("fence", "code_block") and token.info != "mermaid":
            fences.append(token.content)
    return dict(found)


def examples(section):
    """Its fences, without the lines that cannot run."""
    page, anchor = section.split("#")
    kept = (
        "".join(line for line in fence.splitlines(True) if not line.startswith(tuple(NOT_RUN)))
        for fence in sections(page)[anchor]
    )
    return [text for text in kept if re.search(r"(?m)^[^#\n]", text)]


def filled(example, values):
    """With a test's own values in place of the page's, each of which has to be there."""
    for shown, value in values.items():
        assert shown in example
        example = example.replace(shown, str(value))
    return example
