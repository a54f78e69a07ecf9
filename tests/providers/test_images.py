import base64

import pytest
from msgspec.structs import replace

from sessions.events import UserMessage
from sessions.providers.request import BlindModelError, ModelError, Wasted
from sessions.task import Image
from tests.support.scripts import Turn, spoilt, together, write

PNG, JPEG = b"\x89PNG one", b"\xff\xd8 two"
BLIND = [
    (400, "Invalid content type. image_url is only supported by certain models."),
    (404, "No endpoints found that support image input"),
    (500, "image input is not supported - hint: if this is unexpected, you may need to provide the mmproj"),
    (400, "this model does not support image input"),
    (500, "this model is missing data required for image input"),
    (400, "facebook/opt-125m is not a multimodal model"),
    (400, "At most 0 image(s) may be provided in one request."),
    (400, "Model does not support images. Please use a model that does."),
    (400, "Failed to deserialize the JSON body: messages[1]: unknown variant `image_url`, expected `text`"),
    (400, "messages[1].content must be a string"),
    (400, "Image input is not enabled for this model"),
    (400, "Invalid value for 'messages[0].content[1].type': 'image_url' is not one of ['text']"),
    (200, "Image inputs are not supported for this model."),
]


def show(talk, position, data, kind="png", **changes):
    """Add an image to one of the conversation's messages."""
    image = Image(name=f"shot.{kind}", file=f"image-{len(talk.images)}", media_type=f"image/{kind}", width=1, height=1)
    talk.images[image.file] = base64.b64encode(data).decode()
    talk.messages[position] = replace(talk.messages[position], images=(image,), **changes)


async def test_the_users_images_are_sent_with_or_without_text(talk):
    await talk.ask(Turn("Show me."))
    show(talk, 0, PNG)
    show(talk, -1, JPEG, "jpeg", text="")
    await talk.step()
    assert talk.sent.images == [PNG, JPEG]


@pytest.mark.parametrize("ok", [True, False])
async def test_images_in_results_do_not_break_the_run_of_results(talk, ok):
    await talk.ask(together(write("a"), write("b"), write("c")), Turn("Seen."))
    show(talk, 2, PNG, text="first", ok=ok)
    show(talk, 3, JPEG, "jpeg", text="")
    talk.messages.append(UserMessage(text="Also this."))
    await talk.step()
    assert talk.sent.images == [PNG, JPEG]
    assert talk.sent.results[0].endswith("first") and talk.sent.results[1:] == ["", "ok"]


async def test_an_image_whose_bytes_are_withheld_leaves_the_request_as_it_was(talk):
    await talk.ask(write("a"))
    talk.messages, history = list(talk.messages), talk.messages
    await talk.step()
    talk.messages = history
    show(talk, 0, PNG)
    show(talk, -1, PNG)
    talk.images.clear()
    await talk.step()
    assert talk.sent.body == talk.script.seen[-2].body


async def test_an_image_is_not_counted_by_its_bytes(chat):
    chat.server.window = 2000
    show(chat.begin(spoilt(Turn("one two three four"), "drop"), Turn("Seen.")), 0, PNG + bytes(300_000))
    reply = await chat.step()
    (wasted,) = (event.usage for event in chat.heard if isinstance(event, Wasted))
    assert 1000 < wasted.input_tokens < 1300 and 1000 < reply.usage.input_tokens < 1300


async def test_a_blind_server_answers_only_without_images(talk):
    talk.server.blind = True
    await talk.ask(Turn("Hello."))
    show(talk, -1, PNG)
    with pytest.raises(BlindModelError, match="takes no images"):
        await talk.step()


@pytest.mark.parametrize(("status", "words"), BLIND)
async def test_a_refusal_of_images_is_known_at_once_and_only_if_there_were_any(chat, status, words):
    show(chat.begin(Turn(status=status, error=words)), 0, PNG)
    with pytest.raises(BlindModelError):
        await chat.step()
    assert len(chat.script.seen) == 1
    with pytest.raises(ModelError) as caught:
        await chat.ask(Turn(status=status, error=words), attempts=1)
    assert not isinstance(caught.value, BlindModelError)


@pytest.mark.parametrize(
    "words", ["You uploaded an unsupported image.", "image exceeds 5 MB maximum", "We do not support image format bmp"]
)
async def test_a_fault_in_one_image_is_not_blindness(chat, words):
    show(chat.begin(Turn(status=400, error=words)), 0, PNG)
    with pytest.raises(ModelError) as caught:
        await chat.step()
    assert not isinstance(caught.value, BlindModelError)
