"""Chooses worked examples of pandas for a prompt.

A small model leaves out steps, such as selecting rows, unless it has just seen them taken. It also
copies steps that it does not need, so it is shown only the examples that are like the prompt.
"""

import re
from typing import NamedTuple

MOST_EXAMPLES = 2
HEADING = (
    "Examples, for another table. "
    "The pandas DataFrame `pets` has the columns ['owner', 'kind', 'year', 'age', 'weight']."
)


class Example(NamedTuple):
    cue: str
    """A pattern for the words of a prompt that the example suits."""
    question: str
    code: str


PLAIN = Example("", "Calculate the median of the weight.", "print(pets['weight'].median())")
SELECTING = Example(
    "",
    "What is the total weight of the cats?",
    "# Select the rows for cat\nrows = pets[pets['kind'] == 'cat']\nprint(rows['weight'].sum())",
)
EXAMPLES = (
    Example(
        "with the (highest|lowest|largest|smallest|most|least|maximum|minimum)|who",
        "What is the age of the pet with the highest weight?",
        "# Find the row with the highest weight\n"
        "row = pets.loc[pets['weight'].idxmax()]\n"
        "print(row['age'])",
    ),
    Example(
        "most (common|frequent)|(has|have) the most",
        "Which owner has the most pets?",
        "print(pets['owner'].value_counts().idxmax())",
    ),
    Example(
        "which(?!.* most )",
        "Which kind has the highest average weight?",
        "# Calculate the average weight of each kind\n"
        "means = pets.groupby('kind')['weight'].mean()\n"
        "# Find the kind with the highest\n"
        "print(means.idxmax())",
    ),
    Example(
        "different|unique|distinct",
        "How many different owners are there?",
        "print(pets['owner'].nunique())",
    ),
    Example(
        "(percent|percentage|proportion|share) .*(missing|null)",
        "What percentage of the age column is missing?",
        "print(pets['age'].isna().mean() * 100)",
    ),
    Example(
        "(many|number|count) .*(missing|null)",
        "How many values are missing in the age column?",
        "print(pets['age'].isna().sum())",
    ),
    Example(
        "(many|number|count) .*(missing|null)",
        "How many values are missing in the whole table?",
        "print(pets.isna().sum().sum())",
    ),
    Example(
        "(percent|percentage|proportion|share) of(?!.*(missing|null))",
        "What percentage of the pets are dogs?",
        "# Count the rows for dog\n"
        "count = len(pets[pets['kind'] == 'dog'])\n"
        "print(count / len(pets) * 100)",
    ),
    Example(
        "outliers?",
        "How many outliers does the weight have?",
        "q1 = pets['weight'].quantile(0.25)\n"
        "q3 = pets['weight'].quantile(0.75)\n"
        "low = q1 - 1.5 * (q3 - q1)\n"
        "high = q3 + 1.5 * (q3 - q1)\n"
        "outliers = pets[~pets['weight'].between(low, high)]\n"
        "print(outliers['weight'].count())",
    ),
    Example(
        "interquartile",
        "What is the interquartile range of the age?",
        "print(pets['age'].quantile(0.75) - pets['age'].quantile(0.25))",
    ),
    Example(
        "(?<!interquartile )range",
        "What is the range of the age?",
        "print(pets['age'].max() - pets['age'].min())",
    ),
    Example(
        r"correlat\w+",
        "Is there a correlation between age and weight?",
        "print(pets['age'].corr(pets['weight']))",
    ),
    Example(
        r"skew\w*|symmetric",
        "Is the age skewed?",
        "print('Skewness:', pets['age'].skew())",
    ),
    Example("kurtosis", "What is the kurtosis of the age?", "print(pets['age'].kurt())"),
    Example(
        "(mean|average|median|minimum|maximum)(,| and) [a-z]+",
        "Calculate the minimum and median of the age.",
        "print('Minimum:', pets['age'].min())\nprint('Median:', pets['age'].median())",
    ),
    Example(
        "difference|ratio of|new (column|feature)",
        "What is the average difference between weight and age?",
        "# Calculate it for each row\n"
        "difference = pets['weight'] - pets['age']\n"
        "print(difference.mean())",
    ),
    Example(
        r"than|above|below|(over|under|after|before) \d+",
        "How many pets are older than 3?",
        "# Select the rows with an age over 3\nrows = pets[pets['age'] > 3]\nprint(len(rows))",
    ),
    Example(
        r"(in|for|year|with|of|is|equal to) \d+",
        "What is the mean weight of the pets with a year of 2020?",
        "# Select the rows for 2020\n"
        "rows = pets[pets['year'] == 2020]\n"
        "print(rows['weight'].mean())",
    ),
)


def examples_for(prompt: str, *, names_a_value: bool) -> str:
    """A prompt that names a value of a column always gets an example that selects rows."""
    suited = [each for each in EXAMPLES if re.search(rf"\b({each.cue})\b", prompt, re.IGNORECASE)]
    chosen = suited[:MOST_EXAMPLES]
    if names_a_value and not any("['kind'] ==" in each.code for each in chosen):
        chosen.append(SELECTING)
    shown = (f"{each.question}\n```python\n{each.code}\n```" for each in chosen[::-1] or [PLAIN])
    return "\n\n".join([HEADING, *shown])
