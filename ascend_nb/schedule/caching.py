"""A cache for methods that return translated text."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar, cast

from ascend_nb.locale import language

Owner = TypeVar("Owner")
Result = TypeVar("Result")


def per_language(method: Callable[[Owner], Result]) -> Callable[[Owner], Result]:
    """Under ``property``, it works like ``cached_property`` with one value for each language."""

    @wraps(method)
    def cached(self: Owner) -> Result:
        key, values = f"{method.__qualname__} in {language()}", self.__dict__
        if key not in values:
            values[key] = method(self)
        return cast(Result, values[key])

    return cached
