"""A turn can be read in a front end that lacks JupyterLab's CSS variables."""

import pytest

from tests.support.internals.agent import Notice, Step
from tests.support.internals.kernel import STYLE_SHEETS, drawings

# The text and the background of VS Code's Light Modern and Dark Modern themes.
THEMES = [("#3b3b3b", "#ffffff"), ("#cccccc", "#1f1f1f")]
CONTRASTS = """() => {
    const canvas = document.createElement('canvas').getContext('2d');
    const luminance = colour => {
        canvas.fillStyle = colour;
        canvas.fillRect(0, 0, 1, 1);
        const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map(
            value => ((value / 255 + 0.055) / 1.055) ** 2.4);
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    };
    const behind = luminance(getComputedStyle(document.body).backgroundColor);
    return [...document.querySelectorAll('.dsh-out *')].map(element => {
        const ratio = luminance(getComputedStyle(element).color) / behind;
        return [element.textContent, Math.max(ratio, 1 / ratio)];
    });
}"""


@pytest.mark.parametrize(("text", "background"), THEMES)
def test_every_part_of_a_turn_has_the_contrast_that_wcag_asks_for(browser, text, background):
    code = {"code": "def f():\n    return 'a', 1  # why"}
    steps = [Step("1", "Python", code, status=each) for each in ("done", "failed", "denied")]
    parts = [
        *(drawings.steps(drawings.StepTree(step)) for step in steps),
        drawings.reasoning("I wonder.", finished=True),
        drawings.notice(Notice("Take care.", "warning")),
        drawings.answer("It is **42**."),
    ]
    html = "".join(part.bundle(STYLE_SHEETS)["text/html"] for part in parts)
    with browser.new_page() as page:
        page.set_content(f'<body style="color: {text}; background: {background}">{html}')
        contrasts = page.evaluate(CONTRASTS)
    assert len(contrasts) > 30
    assert [each for each in contrasts if each[1] < 4.5] == []
