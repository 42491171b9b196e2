"""The internal names that tests take from the commands layer."""

from jupyter_dsh_market.api.operations import Operations
from jupyter_dsh_market.cli.main import main
from jupyter_dsh_market.commands import demo
from jupyter_dsh_market.commands.demo import copy_demo
from jupyter_dsh_market.commands.parser import grammar
from jupyter_dsh_market.commands.parser.context import Context
from jupyter_dsh_market.commands.parser.grammar import execute
from jupyter_dsh_market.commands.parser.help import by_area, description
from jupyter_dsh_market.commands.parser.words import complete, split
from jupyter_dsh_market.display.forms import Field, fields
from jupyter_dsh_market.display.markdown.terminal import Answer
from jupyter_dsh_market.display.questions import Questions
from jupyter_dsh_market.display.report import Bar, Code, Report, Table, Text
from jupyter_dsh_market.display.text import Plain, as_json
