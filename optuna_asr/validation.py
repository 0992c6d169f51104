"""Checking what a user wrote against a pydantic model, with one plain message for a fault."""

from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, Field, ValidationError

from optuna_asr.errors import InputError, unknown, without_passwords

Model = TypeVar("Model", bound=BaseModel)

# A field's description completes the sentence "NAME must be ...".
TEXT = Field(strict=True, min_length=1, pattern=r"^[^\x00]*$", description="text in quotes")
Text = Annotated[str, TEXT]
OptionalText = Annotated[Text | None, Field(description=TEXT.description)]
Switch = Annotated[bool, Field(strict=True, description="true or false")]


def validated(model: type[Model], values: Mapping[str, Any], noun: str, where: str = "") -> Model:
    """Build ``model`` from ``values``, or raise an :class:`InputError`.

    Args:
        model: Its fields say in their ``description`` what they must be.
        values: What the user gave, by name.
        noun: What the user calls such a name, such as "option".
        where: Follows the name in a message, such as " of stage train".
    """
    fields = {field.alias or name: field for name, field in model.model_fields.items()}
    for name in values:
        if name not in fields:
            raise unknown(noun + where, name, fields)
    try:
        return model.model_validate(values)
    except ValidationError as error:
        name = str(error.errors()[0]["loc"][0])
        message = f"{name}{where} must be {fields[name].description}"
        if name in values:
            message += f", not {without_passwords(repr(values[name]))[:200]}"
        raise InputError(f"{message}.") from None
