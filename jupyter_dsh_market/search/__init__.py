"""Ranks documents against a text, for the skill router, tool search, memory and the market."""

from .coverage import coverage_by
from .glossary import subjects, translations
from .index import Document, Segment, build_segment, cached_segment
from .query import RELATED, Hit, Query, abridge, best, rank
from .spelling import corrections
from .terms import topic_words

__all__ = [
    "RELATED",
    "Document",
    "Hit",
    "Query",
    "Segment",
    "abridge",
    "best",
    "build_segment",
    "cached_segment",
    "corrections",
    "coverage_by",
    "rank",
    "subjects",
    "topic_words",
    "translations",
]
