"""Whether a file of Python tests has only gained tests. It is compared as syntax, so layout has no say."""

import ast
import re
import symtable
import warnings
from collections.abc import Iterator

_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
# Runners look these names up, though nothing in the file mentions them.
_MAGIC = re.compile(r"(?i)__(test|all|getattr|dir|builtins)__|pytest(mark|_.*)|load_tests|(set_?up|tear_?down).*")
_OWN_MEMBER = re.compile(r"[Tt]est\w*|_(?!outcome|cleanups|subtest)[a-z][a-z0-9_]*")  # others may override the runner's
_ESCAPES = re.compile(r"\b(skip\w*|xfail|importorskip|SkipTest|_?exit|quit|return|yield|raise)\b")
_ENDS_THE_RUN = re.compile(r"\b(os\._exit|pytest\.exit|atexit\.register)\b")


def weakening(path: str, old: str, new: str) -> str | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            before, after = (ast.parse(text.removeprefix("\ufeff")) for text in (old, new))
            scopes = symtable.symtable(ast.unparse(before), path, "exec")
        if len(_ENDS_THE_RUN.findall(ast.unparse(after))) > len(_ENDS_THE_RUN.findall(ast.unparse(before))):
            return "added a way to end the run early"
        return _PythonFile(before, scopes).compare(before.body, after.body)
    except (SyntaxError, ValueError, RecursionError):
        return "left code that cannot be read"


class _PythonFile:
    def __init__(self, old: ast.Module, scopes: symtable.SymbolTable) -> None:
        self._is_new = not old.body
        self._used = set(_global_names(scopes))
        self._used |= {node.arg for node in ast.walk(old) if isinstance(node, ast.arg)}  # fixtures
        self._attributes = {node.attr for node in ast.walk(old) if isinstance(node, ast.Attribute)}
        self._classes = {node.name: node for node in ast.walk(old) if isinstance(node, ast.ClassDef)}

    def compare(self, old: list[ast.stmt], new: list[ast.stmt], within: ast.ClassDef | None = None) -> str | None:
        """Every old statement must still be there, in order."""
        waiting, taken = list(_one_by_one(old))[::-1], {name for each in old for name in _bound(each)}
        taken |= self._inherited(within) if within else set()
        for statement in _one_by_one(new):
            if waiting and _same_place(waiting[-1], statement):
                how = self._changed(waiting.pop(), statement)
            elif any(_same_place(each, statement) for each in waiting):
                how = "removed or moved a test or what it uses"
            else:
                how = self._added(statement, taken, in_class=bool(within))
            if how:
                return how
        return "removed a test or what it uses" if waiting else None

    def _inherited(self, node: ast.ClassDef) -> set[str]:
        """From classes in the same file."""
        bases = [self._classes[name] for name in map(ast.unparse, node.bases) if name in self._classes]
        bases = [base for base in bases if base.lineno < node.lineno]
        own = {name for base in bases for member in base.body for name in _bound(member)}
        return own.union(*map(self._inherited, bases))

    def _changed(self, old: ast.stmt, new: ast.stmt) -> str | None:
        if ast.dump(old) == ast.dump(new):
            return None
        if isinstance(old, ast.If) and isinstance(new, ast.If):
            return self.compare(old.body, new.body)
        assert isinstance(old, _Definition) and isinstance(new, _Definition)
        if _heading(old) != _heading(new) or not _more_cases(old.decorator_list, new.decorator_list):
            return f"changed the marks or the heading of {old.name}"
        if isinstance(old, ast.ClassDef):
            return self.compare(old.body, new.body, old)
        return None if old.name.startswith("test") and _only_asks_more(old.body, new.body) else f"altered {old.name}"

    def _added(self, statement: ast.stmt, taken: set[str], *, in_class: bool) -> str | None:
        names = list(_bound(statement))
        if self._is_new:
            return "added code that can affect other tests" if _reaches_out(statement) else None
        if not in_class and _is_one_more_test(statement, self._used):
            return None
        known = taken | (self._attributes if in_class else self._used)
        if clash := next((name for name in names if name in known or name == "*"), None):
            return f"redefined {clash}"
        defines = isinstance(statement, _Definition | ast.Import | ast.ImportFrom | ast.Assign | ast.AnnAssign)
        hook = not all(map(_OWN_MEMBER.fullmatch, names)) if in_class else any(map(_MAGIC.fullmatch, names))
        if hook or not defines or _reaches_out(statement) or _applies_to_all(statement):
            return "added code that can affect the existing tests"
        return None


def _global_names(scope: symtable.SymbolTable) -> Iterator[str]:
    """A function's own variables are left out, since nothing at the top of the file can take their place."""
    yield from (symbol.get_name() for symbol in scope.get_symbols() if symbol.is_global())
    for inner in scope.get_children():
        yield from _global_names(inner)


def _is_one_more_test(statement: ast.stmt, used: set[str]) -> bool:
    """In a file that is run as a script."""
    match statement:
        case ast.Expr(value=ast.Call(func=ast.Name(id=name), args=[], keywords=[])):
            return name.startswith("test") and name not in used
    return isinstance(statement, ast.Assert) and not any(_bound(statement)) and not _reaches_out(statement)


def _is_main(node: ast.AST) -> bool:
    return isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'" and not node.orelse


def _is_prose(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(value=ast.Constant(value=str(text))):
            return ">>>" not in text
    return False


def _one_by_one(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """With an import for each name, since a new test often needs one more, and without docstrings."""
    for statement in body:
        if isinstance(statement, ast.ImportFrom):
            yield from (ast.ImportFrom(statement.module, [name], statement.level) for name in statement.names)
        elif isinstance(statement, ast.Import):
            yield from (ast.Import([name]) for name in statement.names)
        elif not _is_prose(statement):
            yield statement


def _same_place(old: ast.stmt, new: ast.stmt) -> bool:
    if isinstance(old, _Definition):
        return isinstance(new, _Definition) and (type(old), old.name) == (type(new), new.name)
    return (_is_main(old) and _is_main(new)) or (type(old) is type(new) and ast.dump(old) == ast.dump(new))


def _bound(statement: ast.stmt) -> Iterator[str]:
    if isinstance(statement, _Definition):
        yield statement.name
        return
    for node in ast.walk(statement):
        if isinstance(node, ast.alias):
            yield node.asname or node.name
        elif isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            yield node.id
        elif isinstance(node, _Definition):
            yield node.name


def _heading(node: _Definition) -> list[str]:
    return list(map(ast.dump, [*node.bases, *node.keywords] if isinstance(node, ast.ClassDef) else [node.args]))


def _more_cases(old: list[ast.expr], new: list[ast.expr]) -> bool:
    """The same decorators, but that `parametrize` may have gained rows."""

    def grew(before: ast.expr, after: ast.expr) -> bool:
        match before, after:
            case (
                ast.Call(func=ast.Attribute(attr="parametrize"), args=[_, ast.List() | ast.Tuple() as rows]),
                ast.Call(args=[names, ast.List() | ast.Tuple() as more]) as call,
            ):
                rest_is_same = ast.dump(before) == ast.dump(ast.Call(call.func, [names, rows], call.keywords))
                return rest_is_same and set(map(ast.dump, rows.elts)) <= set(map(ast.dump, more.elts))
        return ast.dump(before) == ast.dump(after)

    return len(old) == len(new) and all(map(grew, old, new))


def _only_asks_more(old: list[ast.stmt], new: list[ast.stmt]) -> bool:
    """Assertions may come anywhere, and other statements once the old ones have all run."""
    waiting = list(map(ast.dump, _one_by_one(old)))[::-1]
    for statement in _one_by_one(new):
        text = ast.unparse(statement)
        if waiting and ast.dump(statement) == waiting[-1]:
            waiting.pop()
        elif _ESCAPES.search(text) or (
            waiting and (":=" in text or not re.match(r"assert |(self\.)?assert\w*\(", text))
        ):
            return False
    return not waiting


def _applies_to_all(statement: ast.stmt) -> bool:
    if isinstance(statement, _Definition):
        return any("autouse" in ast.unparse(each) for each in statement.decorator_list)
    return bool(re.search(r"\b(importorskip|skip|xfail)\(", ast.unparse(statement)))


def _reaches_out(node: ast.AST) -> bool:
    """Whether merely loading it may change something outside the file, or end the run."""
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.Lambda():
            marks = "" if isinstance(node, ast.Lambda) else " ".join(map(ast.unparse, node.decorator_list))
            return "autouse" in marks and bool(re.search("session|package", marks))
        case ast.If() if _is_main(node):
            return False
        case ast.Call(args=[ast.Constant(value=1)]) if ast.unparse(node.func) in ("sys.exit", "exit"):
            return False
        case ast.Attribute(ctx=ast.Store() | ast.Del()) | ast.Subscript(ctx=ast.Store() | ast.Del()) | ast.Raise():
            return True
        case ast.Name(id="pytest_plugins" | "load_tests" | "setattr" | "exec" | "exit") | ast.Attribute(attr="exit"):
            return True
        case ast.Expr(value=ast.Call(func=called)) if re.search(r"patch|\.start$|modules|environ", ast.unparse(called)):
            return True
    return any(map(_reaches_out, ast.iter_child_nodes(node)))
