"""What the scripted model says in each notebook, reply by reply."""

import re

from tests.support.model import call, say, text_of


def python(description, code):
    return call("Python", description=description, code=code.strip())


def skill_script(description, name, arguments):
    """Runs a skill's script from where the skill says that it is, as a model would."""

    def reply(request):
        sent = "\n".join(map(text_of, request["messages"]))
        line = re.findall(rf'runpy\.run_path\(.*\)\["{name}"\]', sent)[-1]
        return python(description, f"import runpy\n\n{line}({arguments})")

    return reply


def unwrapped(answer):
    """With each paragraph on one line. The rows of a table keep theirs."""
    return re.sub(r"(?<![\n|])\n(?!\n)", " ", answer.strip())


def query(sql):
    return call("mcp__sqlite__sqlite__query", sql=" ".join(sql.split()), database="data/shop.db")


TOUR = [
    call("Skill", skill="dataframes:profile-dataframe", args="orders"),
    skill_script("Profile the orders", "profile", "orders"),
    say(
        "Some rows are exact repeats, order id included. I'll see where they fall.",
        python(
            "Compare revenue with and without the repeats",
            """
repeats = orders[orders.duplicated()]
clean = orders.drop_duplicates()
print(f"Repeats run from {repeats.day.min():%d %B} to {repeats.day.max():%d %B}")

monthly = pd.DataFrame(
    {
        name: frame.groupby(frame.day.dt.strftime("%Y-%m").rename("month")).amount.sum()
        for name, frame in {"as loaded": orders, "without repeats": clean}.items()
    }
)
print(monthly.round().astype(int).to_string())
axes = monthly.plot.bar(title="Revenue by month", rot=0, figsize=(7, 2.6), color=["silver", "C0"])
axes.legend(ncols=2, loc="lower right", framealpha=1);
""",
        ),
    ),
    """
**March was an ordinary month.** 186 orders, from 9 to 22 March, are in the table twice, which
looks like a batch that was loaded again. Without them March is 25,461, not 37,179, and your best
month is January, at 28,409.

Nothing else turned up: no missing values, outliers or inconsistent labels. `orders` is as it was,
and the 2,400 distinct orders are in `clean`.
""",
    python(
        "Put a margin on each mean",
        """
for channel, amounts in clean.groupby("channel", observed=True).amount:
    print(f"{channel}: {amounts.mean():.2f} ± {1.96 * amounts.sem():.2f} (95%)")
""",
    ),
    """
**It could well be chance.** The web's mean is 64.21 and the shop's is 62.05, and their 95% margins
overlap widely. The web brings in the most because it has the most orders.
""",
]

ANALYSIS = [
    skill_script("Check the join", "check_join", 'orders, customers, on="customer_id"'),
    python(
        "Drop the repeated customers, then join",
        """
unique = customers.drop_duplicates()
print("Ids that still repeat:", unique.customer_id.duplicated().sum())
sales = orders.merge(unique, on="customer_id", validate="many_to_one")
print(f"{len(sales):,} rows, total {sales.amount.sum():,.0f} (orders: {orders.amount.sum():,.0f})")
""",
    ),
    """
**Not safe as it stood.** 45 customers are listed twice, so the merge would have turned 5,000 orders
into 5,380 rows. The repeats are exact copies, so I dropped them. `sales` has 5,000 rows, and its
total of 311,965 matches `orders`.
""",
    python(
        "Compare the mean order",
        """
means = sales.groupby("member").amount.mean().rename({False: "others", True: "members"})
print(f"Members {means.members:.2f}, others {means.others:.2f}", end=": ")
print(f"{means.members / means.others - 1:.0%} more")
means.plot.barh(title="Mean order", ylabel="", figsize=(7, 1.6));
""",
    ),
    """
Yes. Members spend **85.29** an order and others 49.55, which is 72% more.
""",
    call(
        "Agent",
        subagent_type="analysis-review:reviewer",
        description="Review the loyalty claim",
        prompt="The claim is that the loyalty scheme raises spending. The evidence is that "
        '`sales.groupby("member").amount.mean()` is higher for members. `sales` is `orders` joined '
        "to `customers.drop_duplicates()` on `customer_id`. Does the claim stand?",
    ),
    python(
        "Compare like with like",
        """
def _review_segments():
    # A customer's orders are not independent, so each customer counts once.
    people = sales.groupby(["segment", "member", "customer_id"], observed=True).amount.mean()
    groups = people.groupby(["segment", "member"], observed=True)
    means, errors, sizes = (each.unstack() for each in (groups.mean(), groups.sem(), groups.size()))
    for segment in means.index:
        gap = means.loc[segment, True] - means.loc[segment, False]
        margin = 1.96 * (errors.loc[segment] ** 2).sum() ** 0.5
        share = sizes.loc[segment, True] / sizes.loc[segment].sum()
        print(f"{segment}: {share:.0%} are members, who spend {gap:+.2f} ± {margin:.2f} (95%)")
    means.plot.barh(xerr=1.96 * errors, title="Mean order by segment", ylabel="", figsize=(7, 2.2))


_review_segments()
""",
    ),
    """
**The claim does not stand.** Segment confounds it: 71% of businesses are members, against 19% of
households, and businesses place far larger orders. Within a segment the gap is +0.43 ± 4.37 for
businesses and +0.00 ± 1.21 for households. I could not check spending before and after joining,
since the data has no dates.
""",
    """
**The claim does not stand.** The 72% comes from who joins: 71% of businesses do, and only 19% of
households. Like for like, members spend no more that we can detect:

| Segment | Members' extra spend per order, with 95% margin |
|---|---|
| Business | +0.43 ± 4.37 |
| Household | +0.00 ± 1.21 |

Report the comparison by segment. To learn what the scheme causes, offer it to a random group.
""",
]

MCP = [
    call("mcp__sqlite__sqlite__tables", database="data/shop.db"),
    query(
        """
        SELECT name, round(100 * avg(returned) FILTER (WHERE month < 9), 1) AS percent_before,
        round(100 * avg(returned) FILTER (WHERE month >= 9), 1) AS percent_since
        FROM sales JOIN products ON id = product_id GROUP BY name ORDER BY percent_since DESC
        """
    ),
    query(
        """
        WITH tents AS (SELECT * FROM sales JOIN products ON id = product_id WHERE name = 'tent'),
        usual AS (SELECT avg(returned) AS rate FROM tents WHERE month < 9)
        SELECT count(*) AS sold, sum(returned) AS returned, round(sum(rate)) AS expected,
        round(sum((returned - rate) * price)) AS extra_refunds
        FROM tents, usual WHERE month >= 9
        """
    ),
    """
**It is the tent.** Its return rate went from 4.1% before September to 27.9% since. No other product
is above 6.5%.

Of 487 tents sold since then, 136 came back, where the earlier rate would give 20. At list price
that is about **30,134** in extra refunds. The database has no supplier or batch, which is where I
would look next.
""",
]

HOOKS = [
    call("Read", file_path="data/raw/site.private.txt"),
    say(
        "I may not read the notes, so I'll work from the data.",
        python(
            "Find where the readings change",
            """
sensor = pd.read_csv("data/raw/sensor.csv", index_col="hour")
switch = sensor.temperature.diff().idxmax()
before, after = sensor.temperature[:switch], sensor.temperature[switch:]
print(f"The mean is {before.mean():.1f} before hour {switch}, and {after.mean():.1f} from then on")
print(f"Read as Fahrenheit, those {len(after)} readings average {(after.mean() - 32) / 1.8:.1f} C")

fixed = sensor.copy()
fixed.loc[switch:, "temperature"] = ((after - 32) / 1.8).round(1)
""",
        ),
    ),
    python("Save over the file", 'fixed.to_csv("data/raw/sensor.csv")'),
    python(
        "Save a corrected copy",
        """
Path("data/clean").mkdir(exist_ok=True)
fixed.to_csv("data/clean/sensor.csv")
both = pd.DataFrame({"raw": sensor.temperature, "corrected": fixed.temperature})
both.plot(title="Temperature", color=["silver", "C0"], figsize=(7, 2.6));
""",
    ),
    """
**The sensor seems to have switched to Fahrenheit at hour 216.** Converted, the last 120 readings
average 18.0 °C, the same as those before them. I could not confirm it from the notes, which a rule
keeps me from reading.

A hook protects `data/raw`, so the original is as it was. The corrected series is in
`data/clean/sensor.csv`.
""",
]

PLUGIN = [
    call("Skill", skill="experiments:ab-test"),
    skill_script("Read out the test", "readout", 'checkout, "variant", "converted"'),
    call("visitors_needed", rate=0.1, lift=0.01),
    """
**It is too early to tell, so do not ship yet.** The split is sound (4,020 to 3,980, p = 0.65). The
one-page checkout converts 10.30% against 10.17%: a lift of +0.13 points, with a 95% interval of
-1.20 to +1.46. That holds both a loss and the 1 point that you need.

Detecting a lift of 1 point takes about **14,731 visitors in each arm**. Run it to that size, and
read it once.
""",
]

TOPICS = {
    "delivery": ("days late", "driver", "waiting"),
    "quality": ("burnt", "broken"),
    "billing": ("charged", "invoice"),
    "other": ("sell tea",),
}


def topic(request):
    """The rows are asked about in no fixed order, so each reply goes by its request."""
    prompt = text_of(request["messages"][-1])
    return next(name for name, words in TOPICS.items() if any(word in prompt for word in words))


LABELS = ['{"order": 1042, "days_late": 9, "wants_refund": true}', *[topic] * 8]

HANDOVER = [
    python(
        "Compare the mean with the median",
        """
usual = rents.drop(rents.idxmax())
print(f"Median {rents.median():.0f}, highest {rents.max()}, mean of the others {usual.mean():.0f}")
""",
    ),
    """
**Report the median, 745.** One rent of 9000 pulls the mean up, and without it the mean is 718.
Check whether that rent is a typing mistake.
""",
]

REPLIES = {
    name: [unwrapped(reply) if isinstance(reply, str) else reply for reply in replies]
    for name, replies in [
        ("tour", TOUR),
        ("analysis", ANALYSIS),
        ("labels", LABELS),
        ("handover", HANDOVER),
        ("mcp", MCP),
        ("hooks", HOOKS),
        ("plugin", PLUGIN),
    ]
}
