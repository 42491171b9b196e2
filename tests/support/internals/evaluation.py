"""The internal names that tests take from the evaluation layer."""

from jupyter_dsh_market.evaluation.runner import Runner
from jupyter_dsh_market.evaluation.subject import Subject
from jupyter_dsh_market.formats.evals.cases import Case, Check, Matches
from jupyter_dsh_market.formats.evals.suite import read_suite
from jupyter_dsh_market.formats.records import Components
from jupyter_dsh_market.market.loadout.loadout import Origin
