"""What a model costs and how much it can read, from the data that ships with `genai-prices`."""

from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from typing import TYPE_CHECKING

from sessions.providers.quirks import gpt_version, is_openai

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

_OPENAI = "https://api.openai.com/v1"
_REGIONAL_UPLIFT = 1.1  # what OpenAI adds at its regional hosts, from GPT-5.4 on


@dataclass(frozen=True)
class Tokens:
    """What one request used."""

    input: int = 0  # the next two included
    cached: int = 0
    cache_write: int = 0
    output: int = 0


@dataclass(frozen=True)
class Prices:
    """US dollars for a million tokens."""

    input: float
    cached: float
    cache_write: float
    output: float

    @classmethod
    def of(cls, input: float, output: float, cached: float | None, cache_write: float | None) -> "Prices":
        """Cached input costs the same as other input unless it has a price of its own."""
        return cls(input, input if cached is None else cached, input if cache_write is None else cache_write, output)

    def cost(self, tokens: Tokens) -> float:
        plain = max(tokens.input - tokens.cached - tokens.cache_write, 0)
        reading = plain * self.input + tokens.cached * self.cached + tokens.cache_write * self.cache_write
        return (reading + tokens.output * self.output) / 1_000_000


def listed_window(base_url: str, model_id: str) -> int | None:
    listing = _listing(base_url, model_id)
    return listing.context_window if listing else None


def listed_prices(base_url: str, model_id: str, input_tokens: int = 0) -> Prices | None:
    """Today's prices for a request of that length, since long requests can cost more a token."""
    if not (listing := _listing(base_url, model_id)):
        return None
    from genai_prices.types import TieredPrices

    today = vars(listing.get_prices(datetime.now(UTC)))
    regional = is_openai(base_url) and not base_url.startswith("https://api.")
    uplift = _REGIONAL_UPLIFT if regional and gpt_version(model_id) >= (5, 4) else 1

    def rate(unit: str) -> float | None:
        price = today.get(f"{unit}_mtok")
        if isinstance(price, TieredPrices):
            price = next((tier.price for tier in reversed(price.tiers) if input_tokens > tier.start), price.base)
        return None if price is None else float(price) * uplift

    reading, writing = rate("input"), rate("output")
    if reading is None or writing is None:
        return None
    return Prices.of(reading, writing, rate("cache_read"), rate("cache_write"))


@lru_cache(maxsize=256)
def _listing(base_url: str, model_id: str) -> "ModelInfo | None":
    """Found by address as well as name: a model's price at its maker says nothing of its price elsewhere."""
    if not base_url.startswith("https://"):
        return None  # a local server, for which the data need not be loaded
    from genai_prices.data_snapshot import get_snapshot

    try:
        return get_snapshot().find_provider_model(model_id, None, None, _OPENAI if is_openai(base_url) else base_url)[1]
    except LookupError:
        return None
