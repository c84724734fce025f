"""The user's own folders. They follow the XDG rules on macOS too, where earlier releases put them."""

from pathlib import Path

from platformdirs.unix import Unix


def user_cache() -> Path:
    return Unix("caveman").user_cache_path


def user_config() -> Path:
    return Unix("caveman").user_config_path
