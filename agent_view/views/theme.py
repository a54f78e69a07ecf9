"""The two themes. Widgets name only Textual's standard variables, so that its own themes work too.

`$primary` is focus and work under way, `$success` proof, `$warning` whatever waits for the user, `$error` failure,
`$secondary` landed work, and `$accent` keys. `$border` and `$border-blurred` frame the panes.
"""

from textual.theme import Theme


def _variables(*, primary: str, accent: str, ground: str, text: str, muted: str, line: str, row: str) -> dict[str, str]:
    return {
        "text-muted": muted,
        "foreground-muted": muted,
        "border": primary,
        "border-blurred": line,
        "block-cursor-background": row,
        "block-cursor-foreground": text,
        "block-cursor-text-style": "none",
        "block-cursor-blurred-background": f"{row} 55%",
        "input-cursor-background": primary,
        "input-cursor-foreground": ground,
        "input-selection-background": f"{primary} 35%",
        "screen-selection-background": f"{primary} 35%",
        "footer-background": ground,
        "footer-key-foreground": accent,
        "footer-description-foreground": muted,
        "scrollbar": line,
        "scrollbar-hover": muted,
        "scrollbar-active": primary,
        "scrollbar-background": ground,
        "scrollbar-background-hover": ground,
        "scrollbar-background-active": ground,
        "scrollbar-corner-color": ground,
        "button-focus-text-style": "bold",
    }


DARK = Theme(
    name="agent-view-dark",
    dark=True,
    primary="#82aaff",
    secondary="#b79cf2",
    accent="#7fd1de",
    success="#8fd19e",
    warning="#eec170",
    error="#f2848f",
    foreground="#d5d9e6",
    background="#14161f",
    surface="#1b1e2a",
    panel="#242838",
    variables=_variables(
        primary="#82aaff",
        accent="#7fd1de",
        ground="#14161f",
        text="#eef0f7",
        muted="#858ca6",
        line="#343a50",
        row="#28304b",
    ),
)

LIGHT = Theme(
    name="agent-view-light",
    dark=False,
    primary="#2f5fd0",
    secondary="#7a4bc7",
    accent="#0b7285",
    success="#1f7a3d",
    warning="#9a5b00",
    error="#c2334a",
    foreground="#272b3a",
    background="#fbfaf7",
    surface="#f2f1ec",
    panel="#e7e6e0",
    variables=_variables(
        primary="#2f5fd0",
        accent="#0b7285",
        ground="#fbfaf7",
        text="#14161f",
        muted="#686e82",
        line="#cfd0d6",
        row="#dde5f8",
    ),
)

THEMES = (DARK, LIGHT)
