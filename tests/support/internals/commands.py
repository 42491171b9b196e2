"""The internal names that tests take from the commands layer."""

from jupyter_dsh_market.api.operations import Operations
from jupyter_dsh_market.cli.main import main
from jupyter_dsh_market.commands import demo
from jupyter_dsh_market.commands.context import CommandContext as Context
from jupyter_dsh_market.commands.demo import copy_demo
from jupyter_dsh_market.commands.parser import grammar, table
from jupyter_dsh_market.commands.parser.completion import complete
from jupyter_dsh_market.commands.parser.grammar import execute
from jupyter_dsh_market.commands.parser.words import split
from jupyter_dsh_market.display.forms import Field, fields
from jupyter_dsh_market.display.markdown.terminal import TerminalMarkdown
from jupyter_dsh_market.display.questions import Questions
from jupyter_dsh_market.display.report import Bar, Code, Report, Table, Text
from jupyter_dsh_market.display.text import TextRenderer, as_json
from jupyter_dsh_market.remedies import PROGRAMS
