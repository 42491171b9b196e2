"""Takes the manual's pictures: `python -m tests.docs.pictures [SCENE...]`.

The model is scripted. JupyterLab, the kernels and everything that they compute are real.
"""

import io
import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image, ImageOps
from playwright.sync_api import expect

from tests.support.browser import Tab, chromium, clean_environment, serve
from tests.support.model import KEY, ScriptedModel, call, say
from tests.support.repositories import write_tree

IMAGES = Path(__file__).parents[2] / "docs/images"
WINDOW = {"viewport": {"width": 940, "height": 1400}, "device_scale_factor": 1.5}
NOTEBOOK = "jupyterapp.shell.currentWidget"
CLOSE_ALL = """async () => {
    [...jupyterapp.shell.widgets()].forEach(widget => widget.dispose());
    await jupyterapp.serviceManager.sessions.shutdownAll();
}"""
SHARP_PLOTS = {
    ".ipython/profile_default/ipython_config.py": "c.InlineBackend.figure_formats = ['retina']"
}

SPENT = {
    "Alder Cafe": [1210, 1260, 1190, 1320, 1380, 1350, 1440, 1490],
    "Birch Deli": [980, 1040, 1010, 1060, 420],
    "Cedar Hotel": [1850, 1790, 1900, 1880, 1120, 310],
    "Dock Bakery": [640, 690, 720, 700, 760, 810, 790, 850],
}
LATE = {("Birch Deli", 4): 9, ("Cedar Hotel", 4): 12}
ORDERS = "customer,month,amount,days_late\n" + "".join(
    f'{customer},{month},"{amount:,}",{LATE.get((customer, month), 0)}\n'
    for customer, amounts in SPENT.items()
    for month, amount in enumerate(amounts, 1)
)
LOAD = "%load_ext jupyter_dsh_market"
RECORD = f"{LOAD}\n%dsh session churn\n%dsh allow Python"
READ = 'import pandas as pd\norders = pd.read_csv("orders.csv", thousands=",")'
QUESTION = "%%dsh\nWhich customers in @orders stopped buying, and why? Plot it."
PLOT = """spent = orders.pivot_table("amount", "month", "customer", "sum", fill_value=0)
spent.plot(marker="o", figsize=(7, 2.2)).legend(loc=(1.02, 0.3), frameon=False)
orders[orders.days_late > 0]"""
# The scripted model would count each byte of a plot as text, so these replies give their own size.
CHURN = [
    call("Python", code=PLOT, description="Plot each customer's spending, and list late orders"),
    say(
        "**Birch Deli and Cedar Hotel stopped.** Each had a late delivery in April, by 9 and 12 "
        "days, and bought less from May on. No other order was late, but two cases do not prove "
        "the cause.",
        prompt_tokens=2100,
    ),
]
FOLLOW_UP = "%%dsh\nWhat did they spend in a month, before that?"
LOSS = [
    say(
        "",
        call(
            "Python",
            code='spent.loc[:4, ["Birch Deli", "Cedar Hotel"]].mean().sum().item()',
            description="Add up their monthly means until April",
        ),
        prompt_tokens=2200,
    ),
    say("Together they spent **2,877.50 a month** from January to April.", prompt_tokens=2300),
]


def take(tab, name, *parts):
    """Saves the smallest part of the window that holds all of `parts`, in a frame."""
    tab.page.mouse.move(0, 0)
    tab.page.wait_for_timeout(1500)  # This lets scrolling and transitions end.
    boxes = [part.bounding_box() for part in parts]
    x, y = (min(box[side] for box in boxes) for side in "xy")
    width = max(box["x"] + box["width"] for box in boxes) - x
    height = max(box["y"] + box["height"] for box in boxes) - y
    shot = tab.page.screenshot(clip={"x": x, "y": y, "width": width, "height": height})
    image = ImageOps.expand(Image.open(io.BytesIO(shot)).convert("RGB"), 12, "white")
    image = ImageOps.expand(image, 2, "lightgray")
    image.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=1).save(
        IMAGES / f"{name}.png", optimize=True
    )


def run_all(tab, *sources, name="churn.ipynb"):
    tab.open_notebook(*sources, name=name)
    tab.command("notebook:run-all-cells")


def press(place, name):
    place.get_by_role("button", name=name, exact=True).click()


def finished(cell):
    expect(cell.locator(".dsh-footer")).to_be_visible()
    return cell


def readme(tab, model):
    setup = f"""{LOAD}
%dsh allow Python
import pandas as pd
totals = [41, 43, 46, 45, 49, 52, 51, 55, 58, 57, 61, 64]
orders = pd.DataFrame({{"order_id": range(12), "month": range(1, 13), "amount": totals}})
orders = pd.concat([orders, orders[orders.month == 7]])"""
    analysis = 'revenue = orders.groupby("month").amount.sum()\nrevenue.idxmax().item()'
    prompt = "July can't be our best month. What is wrong with @orders? Plot it, and fix the cell."
    plot = """unique = orders.drop_duplicates("order_id").groupby("month").amount.sum()
parts = pd.DataFrame({"Revenue": unique, "Counted twice": revenue - unique})
axes = parts.plot.bar(stacked=True, figsize=(8, 2), rot=0, width=0.7, color=["#4e79a7", "#f28e2b"])
axes.set(xlabel="Month", ylabel="Thousand dollars")
axes.legend(frameon=False, loc="upper left", ncols=2)
axes.spines[["top", "right"]].set_visible(False)"""
    answer = (
        "**July was imported twice,** so its revenue shows as 102 where it should be 51. "
        "Without the repeated `order_id`, **December** is the best month. I propose the fix above."
    )
    tab.open_notebook(setup, analysis, f"%%dsh\n{prompt}")
    fixed = analysis.replace("orders.", 'orders.drop_duplicates("order_id").')
    model.script(
        call("Python", code=plot, description="Compare each month with and without duplicates"),
        say(answer, call("NotebookEdit", cell_id=cell_id(tab, 1), new_source=fixed)),
    )
    tab.command("notebook:run-all-cells")
    expect(tab.page.locator(".dsh-proposal")).to_be_visible()
    take(tab, "turn", tab.cell(1), tab.cell(2))


def cell_id(tab, index):
    return tab.page.evaluate(f"{NOTEBOOK}.model.cells.get({index}).id")


def first_analysis(tab, model):
    model.script(*CHURN)
    run_all(tab, LOAD, READ, QUESTION)
    expect(tab.cell(2).get_by_role("button", name="Allow once")).to_be_visible()
    take(tab, "approval", tab.cell(1), tab.cell(2))
    press(tab.cell(2), "Allow once")
    take(tab, "answer", finished(tab.cell(2)))


def fix(tab, model):
    run_all(tab, READ.replace(', thousands=","', ""), "orders.amount.sum() / 8")
    cause = (
        "The amounts are text, because the file writes them as `1,210`. "
        "I propose to read the commas as thousands separators, in the cell above."
    )
    model.script(
        say(cause, call("NotebookEdit", cell_id=cell_id(tab, 0), new_source=READ)), "Done."
    )
    press(tab.cell(1), "Fix")
    expect(tab.page.locator(".dsh-proposal")).to_be_visible()
    take(tab, "fix", tab.cell(0), tab.cell(1))


def find_a_skill(tab, model):
    tab.page.set_viewport_size({"width": 1100, "height": 720})
    market = tab.open_market()
    market.click("dataframes", "check-join")
    sidebar = tab.open_sidebar()
    sidebar.search.fill("check a join")
    expect(sidebar.button("Install only the skill check-join")).to_be_visible()
    take(tab, "market", sidebar.root, market.root)


def choose_a_model(tab, model):
    tab.page.set_viewport_size({"width": 1000, "height": 660})
    model.script("OK")
    run_all(tab, LOAD)
    expect(tab.cell(0)).to_contain_text("[1]")
    sidebar = tab.open_sidebar("dsh:notebook")
    sidebar.click("Change the model")
    sidebar.dialog.get_by_label("API key").fill(KEY)
    sidebar.click("Test the connection")
    expect(sidebar.dialog).to_contain_text("The model answered")
    take(tab, "model", sidebar.root, tab.page.locator(".jp-NotebookPanel"))
    sidebar.answer("Cancel")


def what_is_sent(tab, model):
    private = '# dsh: private\nmargins = {"Alder Cafe": 0.31, "Cedar Hotel": 0.12}'
    model.script("It has one row for each customer and month in which they ordered.")
    run_all(tab, LOAD, private, f"{READ}\norders.shape", "%%dsh\nWhat is a row of this table?")
    finished(tab.cell(3)).get_by_text("Sent from the notebook").click()
    take(tab, "sent", tab.cell(1), tab.cell(3))


def label_rows(tab, model):
    topics = {
        "It came nine days late, and nobody rang us.": "delivery",
        "The last two bags tasted burnt.": "quality",
        "We were charged twice in May.": "billing",
        "The driver left it out in the rain.": "delivery",
    }
    setup = f"{LOAD}\nimport pandas as pd\ntickets = pd.DataFrame({{'text': {list(topics)}}})"
    label = """from typing import Literal
from jupyter_dsh_market import current_session

Topic = Literal["delivery", "quality", "billing"]
prompts = [f"What is this complaint about? {text}" for text in tickets.text]
turns = current_session().ask_many(prompts, output_type=Topic)
tickets.assign(topic=[turn.output for turn in turns])"""

    def topic(request):
        return next(topic for text, topic in topics.items() if text in str(request))

    model.script(*[topic] * len(topics))
    run_all(tab, setup, label)
    expect(tab.cell(1).get_by_role("table")).to_be_visible()
    take(tab, "rows", tab.cell(1))


def hand_over(tab, model):
    model.script(*CHURN, *LOSS)
    run_all(tab, RECORD, READ, QUESTION, FOLLOW_UP, "%dsh check", "%dsh pack", "%dsh freeze")
    expect(tab.cell(6)).to_contain_text("Wrote churn.frozen.ipynb")
    tab.page.evaluate(f"{NOTEBOOK}.content.scrollToItem(4, 'center')")
    take(tab, "pack", tab.cell(4), tab.cell(5))

    reworded = FOLLOW_UP.replace("in a month", "in all")
    tab.cell(3).get_by_role("textbox").fill(reworded)
    expect(tab.page.locator(".dsh-stale")).to_be_visible()
    take(tab, "stale", tab.cell(3))

    tab.page.evaluate(CLOSE_ALL)
    tab.command("docmanager:open", path="churn.frozen.ipynb")
    tab.wait_for_kernel("churn.frozen.ipynb")
    take(tab, "frozen", tab.cell(1), tab.cell(3))


def write_a_skill(tab, model):
    folder = ".dsh/skills/lapsed-customers"
    description = "Find the customers who stopped buying. Use for questions about churn."
    steps = "A customer has lapsed after two months with no order. Check their late deliveries."
    setup = (
        "import pandas as pd\norders = pd.DataFrame({'customer': list('ABC'), 'month': [8, 7, 5]})"
    )
    case = {
        "id": "one-quiet-month",
        "prompt": "Which customers in orders have lapsed?",
        "setup": setup,
        "assertions": [{"type": "output_contains", "pattern": "Only C"}],
    }
    cases = json.dumps({"skill_name": "lapsed-customers", "evals": [case]})
    write_tree(tab.server.folder / folder, {"evals/evals.json": cases})
    text = f"---\nname: lapsed-customers\ndescription: {description}\n---\n{steps}\n"
    model.script(call("Write", file_path=f"{folder}/SKILL.md", content=text), "I saved the skill.")
    prompt = "%%dsh\n/save-skill A customer has lapsed only after two months with no order."
    tab.open_notebook(LOAD, prompt, "%dsh eval lapsed-customers --allow Python --trust --runs 5")
    tab.run(0)
    expect(tab.run(1).get_by_role("button", name="Allow once")).to_be_visible()
    take(tab, "save-skill", tab.cell(1))
    press(tab.cell(1), "Allow once")
    finished(tab.cell(1))

    for alone in ["B and C have."] * 4 + ["Only C has."]:
        model.script(call("Skill", skill="lapsed-customers"), "Only C has.", alone)
    expect(tab.run(2)).to_contain_text("The skill helps")
    conclusion = tab.cell(2).get_by_text("The skill helps")  # The next line has a path.
    take(tab, "evaluation", tab.cell(2).locator(".jp-Cell-inputWrapper"), conclusion)


SCENES = [
    readme,
    first_analysis,
    fix,
    choose_a_model,
    what_is_sent,
    label_rows,
    hand_over,
    write_a_skill,
    find_a_skill,
]


def main(*names):
    with TemporaryDirectory() as scratch, ScriptedModel() as model, chromium() as browser:
        home = write_tree(Path(scratch, "home"), SHARP_PLOTS)
        folder = write_tree(home / "churn", {"orders.csv": ORDERS})
        environment = clean_environment(home) | model.environment
        with serve("lab", folder=folder, environment=environment) as server:
            tab = Tab(browser, server, **WINDOW).visit()
            for scene in SCENES:
                if not names or scene.__name__ in names:
                    tab.page.set_viewport_size(WINDOW["viewport"])
                    tab.page.evaluate("jupyterapp.shell.collapseLeft()")
                    scene(tab, model)
                    tab.page.evaluate(CLOSE_ALL)
                    model.forget()


if __name__ == "__main__":
    main(*sys.argv[1:])
