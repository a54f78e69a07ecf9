"""Files in the encodings, line ends and spellings that people really have."""

import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sessions.decoding import decode
from sessions.tools.files import EditFile, WriteFile
from sessions.tools.reading import ReadFile
from sessions.tools.tool import ToolError

SAVED = [
    ("cp1252", "", "Crème brûlée à 5 €"),
    ("cp1251", "", "Вычислить цену товара"),
    ("cp932", "", "商品の価格を計算する"),
    ("gb18030", "", "计算价格并返回结果"),
    ("utf-8", "\ufeff", "Crème 😀"),
    ("utf-16-le", "\ufeff", "Crème 😀"),
    ("utf-16-be", "\ufeff", "Crème 😀"),
    ("utf-16-le", "", "Crème"),
    ("utf-32-be", "\ufeff", "Crème 😀"),
]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("encoding", "mark", "words"), SAVED)
async def test_a_file_is_read_edited_and_rewritten_as_it_was_saved(job, encoding, mark, words, end):
    def saved(text):
        return (mark + text.replace("\n", end)).encode(encoding)

    file = job.put("f", saved(f"// {words}\nprice = 1;\n"))
    assert (await job.use(ReadFile, path="f")).text.startswith(f"1\t// {words}\n2\tprice = 1;\n[")
    await job.use(EditFile, path="f", old=f"{words}\nprice = 1;", new=f"{words}\nprice = 2;\n// {words}")
    assert file.read_bytes() == saved(f"// {words}\nprice = 2;\n// {words}\n")
    await job.use(WriteFile, path="f", content=f"{words}\n")
    assert file.read_bytes() == saved(f"{words}\n")


async def test_a_character_that_the_encoding_lacks_changes_nothing(job):
    file = job.put("f", before := "title := 'Crème brûlée';\n".encode("cp1252"))
    for tool, arguments in ((EditFile, {"old": ":=", "new": "→"}), (WriteFile, {"content": "→"})):
        with pytest.raises(ToolError, match=r"cp1252, which has no '→'.*iconv"):
            await job.use(tool, path="f", **arguments)
    assert file.read_bytes() == before


async def test_bytes_outside_an_edit_stay_where_an_encoding_has_two_ways_to_write_a_character(job):
    other_way = b"\x87\x90"
    assert other_way.decode("cp932").encode("cp932") != other_way
    start = "// 商品の価格を計算する ".encode("cp932") + other_way
    file = job.put("f", start + b"\nprice = 1;\n")
    await job.use(EditFile, path="f", old="1", new="2")
    assert file.read_bytes() == start + b"\nprice = 2;\n"


async def test_an_edit_takes_the_line_end_of_its_own_line(job):
    file = job.put("f", "a\r\nb\r\nx\nc\r\nx\r\n")
    await job.use(EditFile, path="f", old="x", new="y\nz", all=True)
    assert file.read_bytes() == b"a\r\nb\r\ny\nz\nc\r\ny\r\nz\r\n"


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0")))
def test_utf_8_is_never_taken_for_anything_else(text):
    assert decode(text.encode()).exact == text


@pytest.mark.parametrize(
    ("on_disk", "typed"),
    [
        (unicodedata.normalize("NFD", "été/résumé.md"), unicodedata.normalize("NFC", "été/résumé.md")),
        (unicodedata.normalize("NFC", "été/한글.md"), unicodedata.normalize("NFD", "été/한글.md")),
        ("my\xa0notes/9.41\u202fAM.md", "my notes/9.41 AM.md"),
    ],
)
async def test_names_that_look_the_same_are_one_file(job, on_disk, typed):
    file = job.put(on_disk, "old\n")
    assert "old" in (await job.use(ReadFile, path=typed)).text
    await job.use(WriteFile, path=typed, content="new\n")
    await job.use(WriteFile, path=f"{typed}.2", content="")
    assert file.read_text() == "new\n" and len(list(file.parent.iterdir())) == 2


async def test_utf_8_with_a_stray_byte_stays_utf_8(job):
    file = job.put("f", before := "# José María\n".encode() * 20 + b"caf\xe9\n")
    await job.use(EditFile, path="f", old="caf", new="Größe caf")
    assert file.read_bytes() == before.replace(b"caf", "Größe caf".encode())


async def test_an_edit_that_cannot_be_placed_among_the_bytes_changes_nothing(job):
    file = job.put("f", before := "// 商品の価格を計算する".encode("euc_jp") + b"\x8f\xa2\xb7\nvalue = old;\n")
    with pytest.raises(ToolError, match="would not read back"):
        await job.use(EditFile, path="f", old="old", new="NEW")
    assert file.read_bytes() == before


@pytest.mark.parametrize(
    ("first_line", "encoding"),
    [("# coding: latin-1", "latin-1"), ("# coding: cp1252", "cp1252"), ("# a+AGE- ~{ab~}", "utf-8"), ("#", "utf-8")],
)
async def test_the_first_accent_in_a_file_takes_the_encoding_that_it_declares(job, first_line, encoding):
    file = job.put("f.py", f"{first_line}\nname = 'cafe'\n")
    await job.use(EditFile, path="f.py", old="cafe", new="café")
    assert file.read_bytes() == f"{first_line}\nname = 'café'\n".encode(encoding)
