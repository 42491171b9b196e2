"""The internal names that tests take from the kernel layer."""

from jupyter_dsh_market.display.html import blocks_html
from jupyter_dsh_market.display.markdown.html import markdown_html
from jupyter_dsh_market.kernel.execution.transcript import Transcript, last_drawn
from jupyter_dsh_market.kernel.frontend import STYLE_SHEETS
from jupyter_dsh_market.kernel.output import drawings
from jupyter_dsh_market.kernel.variables.checksums import checksum
from jupyter_dsh_market.kernel.variables.columns import sample_places
from jupyter_dsh_market.kernel.variables.extension import Namespace
from jupyter_dsh_market.kernel.variables.summaries import LONGEST_SUMMARY, summarise
