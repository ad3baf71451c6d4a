"""A tool and a type, as applications write them."""

import datetime
import enum
import uuid
from typing import Literal

from pydantic import BaseModel, Field


class Weather(BaseModel):
    city: str


class Sky(enum.Enum):
    CLEAR = "clear"
    GREY = "grey"


class Rain(BaseModel):
    kind: Literal["rain"]
    millimetres: float = Field(gt=0, le=9.5)


class Dry(BaseModel):
    kind: Literal["dry"]


class Forecast(BaseModel):
    """It has what Pydantic usually writes: references, unions, bounds, formats and defaults."""

    sky: Sky = Field(description="How it looks")
    day: datetime.date
    fall: Rain | Dry
    place: Weather | None
    hours: list[int] = Field(min_length=1)
    station: uuid.UUID | None = None


PARAMETERS = {"type": "object", "properties": {"city": {"type": "string"}}}
