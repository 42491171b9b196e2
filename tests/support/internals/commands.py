"""The internal names that tests take from the commands layer."""

from jupyter_dsh_market.cli import main
from jupyter_dsh_market.commands import demo, grammar
from jupyter_dsh_market.commands.answers.terminal import Answer
from jupyter_dsh_market.commands.compact import compact_json
from jupyter_dsh_market.commands.context import Context
from jupyter_dsh_market.commands.demo import copy_demo
from jupyter_dsh_market.commands.forms import Field, fields
from jupyter_dsh_market.commands.grammar import execute
from jupyter_dsh_market.commands.help import by_area, description
from jupyter_dsh_market.commands.plain import Plain, as_json
from jupyter_dsh_market.commands.questions import Questions
from jupyter_dsh_market.commands.report import Bar, Code, Report, Table, Text
from jupyter_dsh_market.commands.routes.operations import Operations
from jupyter_dsh_market.commands.words import complete, split
