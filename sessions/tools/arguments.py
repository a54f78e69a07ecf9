"""Arguments as models really send them."""

from typing import Annotated, TypeVar

from pydantic import BaseModel, BeforeValidator, model_validator

_T = TypeVar("_T")
# They often send one value where a list is asked for.
Several = Annotated[list[_T], BeforeValidator(lambda given: given if isinstance(given, list) else [given])]


class Arguments(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: object) -> object:
        """They often send null for an argument that they mean to leave out."""
        return {name: value for name, value in given.items() if value is not None} if isinstance(given, dict) else given
