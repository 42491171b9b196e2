import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.internals.market import Document, Query, build_segment, rank

DOCUMENTS = [
    Document("body", "first", "Nothing much.", "Mentions kubernetes once."),
    Document("description", "second", "Deploy to Kubernetes."),
    Document("name", "kubernetes", "Run containers."),
    Document("charts", "getChartInfo", "Visualization of queries, with themes."),
    Document("chinese", "报表", "数据分析和可视化"),
]


def keys(query, **options):
    return [hit.key for hit in rank([build_segment(DOCUMENTS)], query, **options)]


def test_a_name_outweighs_a_description_and_that_a_body():
    assert keys("KUBERNETES") == ["name", "description", "body"]
    assert keys("kubernetes", limit=1) == ["name"]


@pytest.mark.parametrize("query", ["query", "visualizing", "charts", "getChartInfo", "ｃｈａｒｔ"])
def test_other_forms_of_a_word_match(query):
    assert keys(query) == ["charts"]


@pytest.mark.parametrize("length", range(1, len("visualization") + 1))
def test_a_word_matches_at_every_keystroke(length):
    assert "charts" in keys("visualization"[:length], prefix=True)


def test_only_a_search_completes_words():
    assert keys("kuber") == keys("the") == []
    assert keys("the", prefix=True) == ["charts"]


@pytest.mark.parametrize("query", ["数据分析", "可视化", "数", "化", "报表"])
def test_chinese_needs_no_spaces(query):
    assert keys(query, prefix=True) == ["chinese"]


def test_words_in_the_same_order_rank_higher():
    documents = [Document("a", "a", "series of time"), Document("b", "b", "time series")]
    assert rank([build_segment(documents, with_phrases=True)], "time series")[0].key == "b"


def test_the_explanation_adds_up_to_the_score():
    query = Query([build_segment(DOCUMENTS, with_phrases=True)], "deploying kubernetes today")
    shares = query.explain(0, 1)
    assert set(shares) == {"deploying", "kubernetes", "deploying kubernetes"}
    assert sum(shares.values()) == pytest.approx(query.scores()[0][1])


@given(st.lists(st.text(), max_size=6), st.text(), st.integers(0, 6), st.booleans())
def test_how_documents_are_split_into_segments_changes_no_score(texts, extra, cut, prefix):
    documents = [Document(str(n), text, text, text) for n, text in enumerate(texts)]
    query = " ".join([*texts[:2], extra])
    whole = rank([build_segment(documents)], query, prefix=prefix)
    parts = [build_segment(documents[:cut]), build_segment(documents[cut:])]
    assert [hit[:2] for hit in rank(parts, query, prefix=prefix)] == [hit[:2] for hit in whole]
