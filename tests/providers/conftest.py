import pytest

from sessions.config import Config
from sessions.events import ToolResult, UserMessage
from sessions.providers.catalog import resolve_model
from sessions.providers.models import Models
from sessions.providers.request import ModelRequest, ToolSpec
from tests.support.project import KEY

TOOLS = [ToolSpec("write_file", "Write a file.", {"type": "object", "properties": {"path": {"type": "string"}}})]


class Talk:
    """A conversation with the scripted server, in which every call is answered at once."""

    def __init__(self, server, models, api):
        self.server, self.models, self.api = server, models, api
        self.heard = []
        self.images = {}
        self.connect()

    def connect(self, api=None, model=None, env=None, **provider):
        provider = {"base_url": self.server.url, "api": api or self.api, "key_variable": "KEY", **provider}
        config = Config(providers={"local": provider}, models={"m": {"provider": "local", **(model or {})}})
        self.model = resolve_model(config, {"KEY": KEY, **(env or {})}, "m")

    def begin(self, *turns):
        self.script = self.server.script(*turns)
        self.messages = [UserMessage(text=self.script.prompt)]
        return self

    async def step(self, purpose="step", **options):
        request = ModelRequest("Be brief.", list(self.messages), TOOLS, purpose, self.images)
        reply = await self.models.complete(self.model, request, self.heard.append, **options)
        self.messages += [reply, *(ToolResult(call_id=call.id, text="ok") for call in reply.calls)]
        if not reply.calls:
            self.messages.append(UserMessage(text="Go on."))
        return reply

    async def ask(self, *turns, **options):
        return await self.begin(*turns).step(**options)

    @property
    def sent(self):
        return self.script.seen[-1]


@pytest.fixture
async def models():
    models = Models(first_backoff=0.002)
    yield models
    await models.close()


@pytest.fixture(params=["chat", "responses", "messages"])
def talk(request, model, models):
    return Talk(model, models, request.param)


@pytest.fixture
def talk_in(model, models):
    return lambda api: Talk(model, models, api)


@pytest.fixture
def chat(talk_in):
    return talk_in("chat")
