"""The trait for a chip."""

from typing import Any

import traitlets

from ascend_nb.chips import Chip
from ascend_nb.chips.api import catalogue, resolve


class KnownChips(dict[str, Chip]):
    """The chips that the user made or changed, by name. The catalogue has the rest."""

    def named(self, name: Any) -> Chip:
        return self.get(str(name)) or resolve(name)

    def chosen(self, name: str | None) -> Chip | None:
        return None if name is None else self.named(name)

    def names(self, *first: str) -> list[str]:
        return list(dict.fromkeys([*first, *self, *catalogue()]))


def known_chips(explorer: Any) -> KnownChips:
    """Those of an explorer that has a ``ChipName``."""
    found: KnownChips = vars(explorer).setdefault("_known_chips", KnownChips())
    return found


class ChipName(traitlets.TraitType[str | None, str | Chip | None]):
    """An exact SoC name or None. Any spelling that ``chips.get`` takes becomes the exact name."""

    allow_none = True
    default_value = None

    def validate(self, obj: Any, value: Any) -> str:
        if isinstance(value, Chip):
            known_chips(obj)[value.name] = value
        return value.name if isinstance(value, Chip) else str(known_chips(obj).named(value).name)

    def set(self, obj: Any, value: Any) -> None:
        before = self.get(obj)
        super().set(obj, value)
        if isinstance(value, Chip) and value.name == before:  # other figures under the same name
            obj.notify_change(
                traitlets.Bunch(name=self.name, old=before, new=before, owner=obj, type="change")
            )
