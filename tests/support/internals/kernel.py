"""The internal names that tests take from the kernel layer."""

from jupyter_dsh_market.kernel import drawings
from jupyter_dsh_market.kernel.checksums import checksum
from jupyter_dsh_market.kernel.columns import sample_places
from jupyter_dsh_market.kernel.markdown import markdown_html
from jupyter_dsh_market.kernel.markup import blocks_html
from jupyter_dsh_market.kernel.namespace import Namespace
from jupyter_dsh_market.kernel.summaries import LONGEST_SUMMARY, summarise
from jupyter_dsh_market.kernel.transcript import Transcript, last_drawn
