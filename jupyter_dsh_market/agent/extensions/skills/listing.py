"""Lists the active skills for the model, in as much detail as fits in a budget."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from ....formats.records import Skill
from ....market.loadout.loadout import Active
from ...context.passages import SHORTLIST_CHARACTERS, entry, size, tagged, tally, within

DESCRIPTION_CHARACTERS = 1_536
SHORTEST_DESCRIPTION = 50


def whole_listing(skills: Iterable[Active[Skill]], budget: int) -> str:
    """List every skill with its description, or return nothing if that exceeds `budget`."""
    lines = []
    for active in skills:
        lines.append(entry(active.name, active.component.description, DESCRIPTION_CHARACTERS))
        budget -= size(lines[-1]) + 1
        if budget < 0:
            return ""
    return tagged("skills", "For the Skill tool:", *lines, name="available")


def short_listing(skills: Sequence[Active[Skill]], budget: int) -> str:
    """List skills whose whole descriptions do not fit. The user's own skills come first.

    Plugins' skills get the start of their descriptions, or else their names, or else a count.
    """
    own = [active for active in skills if active.origin.kind != "plugin"]
    others = [active for active in skills if active.origin.kind == "plugin"]
    return tagged(
        "skills",
        f"{len(skills)} skills, for the Skill tool as plugin:name. ToolSearch describes and finds "
        "them: give it English keywords, whatever language the user writes in.",
        *(_shortened(own, budget // 2) or _names(own, budget // 2)),
        *(_shortened(others, budget // 4) or _names(others, budget // 2)),
        name="available",
    )


def _shortened(skills: Sequence[Active[Skill]], budget: int) -> list[str]:
    """Give each description an equal share of `budget`, unless that would say too little."""
    room = budget - sum(size(f"- {active.name}: \n") for active in skills)
    share = min(room // max(len(skills), 1), SHORTLIST_CHARACTERS)
    if share < SHORTEST_DESCRIPTION:
        return []
    return [entry(active.name, active.component.description, share) for active in skills]


def _names(skills: Sequence[Active[Skill]], budget: int) -> list[str]:
    """Name each plugin's skills while they fit, smallest plugin first, and count the rest."""
    groups: defaultdict[str, list[str]] = defaultdict(list)
    for active in skills:
        groups[active.origin.namespace].append(active.component.name)
    lines = {
        plugin: f"* {plugin + ': ' if plugin else ''}{', '.join(names)}"
        for plugin, names in groups.items()
    }
    kept = set(within(sorted(lines.values(), key=size), budget))
    rest = [one.origin for one in skills if lines[one.origin.namespace] not in kept]
    counts = [f"More, not named. {tally(one.namespace or one.id for one in rest)}"] if rest else []
    return [*(line for line in lines.values() if line in kept), *counts]
