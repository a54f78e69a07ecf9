"""The imports of JavaScript, Go and Rust, name by name, since a new test often needs one more."""

import re

_STATEMENT = re.compile(
    r"""^(?:import\s++(?P<es>(?:(?!^import\b)[\w$*{},\s])+?)(?<!\s)\s*+from\s*["'](?P<es_from>[^"'\n]+)["']"""
    r"""|(?:const|let|var) ++(?P<js>(?>(?:(?!^(?:const|let|var) )[\w${}:,\s])+))"""
    r"""= *require\(["'](?P<js_from>[^"'\n]+)["']\)"""
    r"|[ \t]*use (?P<rs_from>(?:\w+::)+)(?P<rs>\w+|\{[\w:,\s]+\})"
    r"""|import (?P<go>(?:[\w.]+ )?"[^"\n]+"(?!;)|\([^()]*\)));?[ \t]*$""",
    re.MULTILINE,
)


def split(path: str, text: str) -> tuple[dict[str, str], str]:
    """Each thing imported, with the name that it binds, and the rest of the text. One that binds none stays there."""
    found: dict[str, str] = {}

    def take(statement: re.Match[str]) -> str:
        kind = next(kind for kind in ("es", "js", "rs", "go") if statement[kind])
        if kind == "go":
            items = re.findall(r'(?m)^[ \t(]*+((?:[\w.]+ +)?"[^"]+")', statement[kind])
            names = {item: re.findall(r"[\w.]+", item)[-1 if item[0] == '"' else 0] for item in items}
            if not path.endswith(".go"):
                return statement[0]
        else:
            items = [" ".join(item.split()) for item in re.split("[{},]", statement[kind]) if item.strip()]
            names = {f"{statement[f'{kind}_from']} {item}": re.split(r"[\s:]", item)[-1] for item in items}
        found.update({item: name for item, name in names.items() if name not in "_."})
        return "\n".join(f"#[import {item}]" for item, name in names.items() if name in "_.")

    return found, _STATEMENT.sub(take, text)
