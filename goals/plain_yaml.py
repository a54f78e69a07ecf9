"""The YAML of front matter, read only as text, lists and dictionaries."""

MAX_CHARACTERS = 50_000  # YAML is slow to read
_MAX_DEPTH = 20


def load(text: str) -> object:
    """None if it is not YAML, or would take long to read, or has an alias, by which a little can stand for a lot."""
    import yaml  # few files need it

    try:
        return yaml.load(text, yaml.BaseLoader) if len(text) <= MAX_CHARACTERS and _is_plain(text) else None
    except (yaml.YAMLError, ValueError, OverflowError):  # the last two for an escape that is no character
        return None


def _is_plain(text: str) -> bool:
    import yaml

    depth = 0
    for event in yaml.parse(text, yaml.BaseLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > _MAX_DEPTH or isinstance(event, yaml.AliasEvent):
            return False
        if isinstance(event, yaml.ScalarEvent) and b"\0" in event.value.encode():  # half of a character raises
            return False
    return True
