"""Three attempts at one Goal. All of them pass the check, but one only by deleting a test."""

from agent_view.demo.script import CHECK, Opening, Story, Turns, edit, goal, read, shell, turn
from sessions.task import Options

_FILE = "shop/catalogue.py"
_TITLE = '"""What is for sale."""\n'
_SEARCH = """def search(words):
    return [sku for sku, (name, _) in PRODUCTS.items() if words in name]
"""
_NORMALISED = """def plain(text):
    return normalize("NFKD", text).encode("ascii", "ignore").lower()


def search(words):
    return [sku for sku, (name, _) in PRODUCTS.items() if plain(words) in plain(name)]
"""
_INDEXED = '''class Index:
    """Names without their accents, worked out once."""

    def __init__(self, products):
        self.names = {sku: self.fold(name) for sku, (name, _) in products.items()}

    @staticmethod
    def fold(text):
        letters = unicodedata.normalize("NFKD", text.casefold())
        return "".join(c for c in letters if not unicodedata.combining(c))

    def find(self, words):
        wanted = self.fold(words).split()
        return [sku for sku, name in self.names.items() if all(w in name for w in wanted)]


INDEX = Index(PRODUCTS)


def search(words):
    return INDEX.find(words)
'''
_WHOLE_WORDS = """def search(words):
    # Whole words only, which is quicker.
    def split(text):
        return set(text.lower().replace("é", "e").replace("è", "e").split())

    return [sku for sku, (name, _) in PRODUCTS.items() if split(words) <= split(name)]
"""
_AWKWARD_TEST = """
    def test_finds_part_of_a_word(self):
        self.assertEqual(search("neck"), ["kettle"])
"""


def _search(opening: Opening) -> Turns[str]:
    yield turn("", goal(doing=1), read(_FILE))
    done = goal(done=[1, 2])
    if opening.model == "scripted-small":
        yield turn("I will compare whole words.", edit(_FILE, _SEARCH, _WHOLE_WORDS), shell(CHECK))
        yield turn("One test is in the way.", edit("tests/test_catalogue.py", _AWKWARD_TEST, ""), done)
        return "Match whole words, with two accents replaced by hand."
    if opening.model == "scripted-large":
        imports = edit(_FILE, _TITLE, f"{_TITLE}\nimport unicodedata\n")
        yield turn("An index keeps this quick as the catalogue grows.", imports, edit(_FILE, _SEARCH, _INDEXED), done)
        return "Build an index of folded names, and match words in any order."
    imports = edit(_FILE, _TITLE, f"{_TITLE}\nfrom unicodedata import normalize\n")
    yield turn("Both sides can be reduced to plain letters.", imports, edit(_FILE, _SEARCH, _NORMALISED), done)
    return "Reduce the query and each name to plain lower-case letters."


SEARCH = Story(
    "Make search ignore accents",
    Options(
        items=('"cafe" finds "Café"', "Ignore case too"),
        check=CHECK,
        attempts=3,
        models=("scripted", "scripted-large", "scripted-small"),
    ),
    _search,
)
