"""The settings that say where the user's own skills and Claude Code's files are."""

import os
from pathlib import Path

from traitlets import List, Unicode
from traitlets.config import Config

from ...config import typed_path
from ...settings import Settings


class UserFolderSettings(Settings):
    """The part of the agent's `ContextSettings` that the loadout depends on."""

    claude_home = Unicode(
        "", help="Claude Code's folder. Default: $CLAUDE_CONFIG_DIR, else ~/.claude."
    ).tag(config=True)
    skill_folders = List(Unicode(), help="More folders of your own skills.").tag(config=True)

    @property
    def claude_folder(self) -> Path:
        folder = self.claude_home or os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude"
        return typed_path(folder)


def user_folder_settings(config: Config) -> UserFolderSettings:
    """Read them from `c.ContextSettings`, which is where users set them."""
    section, names = config.get("ContextSettings", {}), UserFolderSettings.class_own_traits()
    own = {name: section[name] for name in names if name in section}
    return UserFolderSettings(Config(UserFolderSettings=Config(own)))
