"""The dashboard's two themes, as the page's CSS variables."""

from textual.theme import Theme

from agent_view.views.theme import DARK, LIGHT

_NAMED = (
    "primary",
    "secondary",
    "accent",
    "success",
    "warning",
    "error",
    "foreground",
    "background",
    "surface",
    "panel",
)
_RENAMED = {"muted": "text-muted", "line": "border-blurred", "selected": "block-cursor-background"}


def stylesheet() -> str:
    return (
        f":root {{ {_variables(LIGHT)} }}\n@media (prefers-color-scheme: dark) {{ :root {{ {_variables(DARK)} }} }}\n"
    )


def _variables(theme: Theme) -> str:
    colours = {name: getattr(theme, name) for name in _NAMED}
    colours |= {name: theme.variables[theirs] for name, theirs in _RENAMED.items()}
    # On the page it also lies on tinted rows and bars, where it would be too faint.
    colours["muted"] = f"color-mix(in srgb, {colours['muted']} 80%, {theme.foreground})"
    return " ".join(f"--{name}: {colour};" for name, colour in colours.items())
