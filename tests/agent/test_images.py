"""Images and attached files, from the user or a tool to the model."""

import base64
import io
import random

import pytest
from PIL import Image, ImageOps

from sessions import images
from sessions.agent.pictures import MAX_IMAGES
from sessions.errors import AgentViewError
from sessions.events import Compacted, Notice
from tests.support.pictures import opened, picture
from tests.support.scripts import Turn, ask, finish, together, use


def put(project, name, data):
    (project.folder / name).write_bytes(data)
    return str(project.folder / name)


@pytest.mark.parametrize("api", ["chat", "responses", "messages"])
def test_attached_and_read_images_reach_the_model_and_stay_out_of_the_log(project, model, api):
    project.configure(f'[models.scripted]\napi = "{api}"\n')
    attached, in_repo = picture(), picture(colour="blue", kind="JPEG")
    (project.repo / "logo.jpg").write_bytes(in_repo)
    project.git("add", ".")
    project.git("commit", "-qm", "Add a logo")
    script = model.script(together(*[use("read_file", path="logo.jpg")] * 2), finish())
    task = project.rest(project.start(script, attach=(put(project, "shot.png", attached),)))
    assert [seen.images for seen in script.seen] == [[attached], [attached, in_repo, in_repo]]
    assert len(list(project.client.home.outputs(task.id).glob("image-*"))) == 2
    assert base64.b64encode(attached).decode() not in project.cli("logs", task.id, "--json").stdout


def test_continue_attaches_to_an_answer_and_to_a_new_round(project, model):
    script = model.script(ask(), finish())
    task = project.rest(project.start(script), "needs_input")
    put(project, "shot.png", shot := picture())
    project.cli("continue", task.id, "Like this", "--attach", "../shot.png")
    project.rest(task)
    assert script.seen[1].images == [shot] and script.seen[1].results == ["Like this"]
    project.cli("continue", task.id, "--attach", put(project, "error.log", "Größe fehlt\r\n".encode("utf-16")))
    project.rest(task)
    assert "error.log:\\n\\nGröße fehlt\\n" in script.seen[-1].text
    assert "shot.png, error.log" in project.cli("show", task.id).stdout


def test_a_rewind_or_a_fork_has_what_was_attached_by_then(project, model):
    script = model.script(finish())
    first, later = picture(), picture(colour="blue")
    task = project.rest(project.start(script, attach=(put(project, "first.png", first),)))
    project.rest(project.client.continue_(task.id, attach=[put(project, "later.png", later)]))
    fork = project.client.fork(task.id, 1)
    project.client.rewind(task.id, 1)
    for each in (task, fork):
        project.rest(project.client.continue_(each.id))
        assert script.seen[-1].images == [first] and "later.png" not in script.seen[-1].text


def test_attempts_and_retries_get_the_attachments(project, model):
    script = model.script(Turn(status=400, error="No"))
    file = put(project, "shot.png", shot := picture())
    ids = project.cli("run", script.prompt, "--attach", file, "--attempts", "2").stdout.split()
    project.client.wait(*ids)
    (project.folder / "shot.png").unlink()
    project.client.wait(*(task.id for task in project.client.retry(ids[0], attempts=1)))
    assert [seen.images for seen in script.seen] == [[shot]] * 3


@pytest.mark.parametrize(
    ("content", "why"),
    [(None, "No such file"), (b"\0\1", "neither text nor"), (picture((400, 400))[:-200], "damaged"),
     (b"x" * 1_000_001, "limit of 1 MB"), (picture() + bytes(30_000_000), "limit of 30 MB")],
    ids=range(5),
)  # fmt: skip
def test_a_file_that_cannot_be_attached_starts_no_task(project, content, why):
    path = put(project, "bad", content) if content else "absent.png"
    with pytest.raises(AgentViewError, match=why):
        project.start(project.model.script(finish()), attach=(path,))
    assert not project.client.tasks()


def test_a_model_that_cannot_see_is_told_and_so_is_the_user(project, model):
    model.blind = True
    script = model.script(use("search"), finish())
    task = project.rest(project.start(script, attach=(put(project, "shot.png", picture()),)))
    assert "shot.png is not shown: this model cannot see images" in script.seen[-1].text
    (notice,) = project.events(task, Notice)
    assert "cannot see images" in notice.text and "continue --model" in notice.text


def test_old_images_are_dropped_and_can_be_read_again(project, model):
    shots = [picture(colour=(number, 0, 0)) for number in range(MAX_IMAGES + 1)]
    for number, shot in enumerate(shots):
        (project.repo / f"{number}.png").write_bytes(shot)
    project.git("add", ".")
    project.git("commit", "-qm", "Add pictures")

    def read_again(seen):
        return use("read_file", path=seen.results[0].rpartition("read_file ")[2].removesuffix("]"))

    script = model.script(*(use("read_file", path=f"{n}.png") for n in range(len(shots))), read_again, finish())
    task = project.rest(project.start(script))
    assert len(project.events(task, Compacted)) == 1
    assert script.seen[-1].images == [*shots[-MAX_IMAGES // 2 :], shots[0]]


def test_a_large_photograph_is_scaled_down_and_set_upright():
    noise = Image.frombytes("RGB", (2400, 1200), random.Random(1).randbytes(2400 * 1200 * 3))
    (exif := Image.Exif())[0x0112] = 6
    noise.save(photo := io.BytesIO(), "JPEG", exif=exif)
    image, data = images.fit(photo.getvalue(), "photo.jpg")
    assert opened(data).size == (image.width, image.height) == (784, 1568) and len(data) < 1_000_000


@pytest.mark.parametrize("kind", ["JPEG", "MPO", "PNG", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photograph_is_upright_and_does_not_say_where_it_was_taken(kind, orientation):
    (exif := Image.Exif())[0x0112] = orientation
    exif.get_ifd(0x8825)[27] = b"my street"
    taken = Image.frombytes("RGB", (6, 4), random.Random(1).randbytes(72))
    second = {"save_all": True, "append_images": [taken]} if kind == "MPO" else {}
    taken.save(photo := io.BytesIO(), kind, exif=exif, xmp=b"my street", **second)
    _, data = images.fit(photo.getvalue(), "photo")
    assert b"my street" in photo.getvalue() and b"my street" not in data
    assert opened(data).convert("RGB").tobytes() == ImageOps.exif_transpose(opened(photo.getvalue())).tobytes()


def test_what_else_phones_put_in_a_photograph():
    assert b"a video" not in images.fit(picture(kind="JPEG") + b"a video", "motion.jpg")[1]
    (exif := Image.Exif()).update({0x0112: 6, 0x010F: "Make"})
    text_for_a_number = exif.tobytes().replace(b"\x01\x0f", b"\x01\x1a")
    assert images.fit(picture(kind="JPEG", exif=text_for_a_number), "odd.jpg")[0].width == 30
    with pytest.raises(AgentViewError, match="is a HEIC image"):
        images.fit(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic", "IMG_1.HEIC")


def test_a_long_screenshot_stays_legible_and_namesakes_both_arrive(project, model):
    Image.linear_gradient("L").resize((500, 4700)).save(project.folder / "image.png")
    (project.folder / "other").mkdir()
    script = model.script(finish())
    project.rest(project.start(script, attach=("../image.png", put(project, "other/image.png", picture()))))
    *pieces, other = script.seen[0].images
    shades = [opened(piece).getpixel((0, 0))[0] for piece in pieces]
    assert len(pieces) == 3 and shades == sorted(shades) and all(opened(piece).width > 480 for piece in pieces)
    assert other == picture() and "image.png (3 of 3)" in script.seen[0].text


@pytest.mark.parametrize("kind", ["GIF", "WEBP", "BMP", "TIFF"])
def test_other_formats_become_png(kind):
    image, data = images.fit(picture(kind=kind), "shot")
    assert (image.media_type, opened(data).format) == ("image/png", "PNG")


def test_too_many_pixels_are_refused_unread():
    Image.new("1", (9000, 9000)).save(vast := io.BytesIO(), "PNG")
    with pytest.raises(AgentViewError, match="80 million pixels"):
        images.fit(vast.getvalue(), "vast.png")


def test_a_wrong_checksum_on_an_optional_part_is_passed_over_as_browsers_do():
    sound, after_header = picture(), 33
    damaged = sound[:after_header] + b"\0\0\0\3tEXta\0b" + b"\0\0\0\0" + sound[after_header:]
    assert images.fit(damaged, "shot.png")[1] == sound


def test_sixteen_bits_of_grey_keep_their_shade():
    Image.new("I;16", (2000, 10), 100 * 257).save(deep := io.BytesIO(), "PNG")
    assert opened(images.fit(deep.getvalue(), "scan.png")[1]).getpixel((0, 0))[0] == 100
