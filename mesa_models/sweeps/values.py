"""The values that one parameter takes in a sweep: told apart by their content, and shown by a label."""

from itertools import count
from typing import Any

from mesa_models.core.content import SCALARS, ContentReader, NoContentError, is_code, is_plain
from mesa_models.core.parameters import ParameterError, label

Labels = dict[str, str]  # label -> digest, for values that are not numbers or text


class Values:
    def __init__(self, name: str) -> None:
        self._name, self._reader = name, ContentReader()
        self._first: dict[str, tuple[Any, list[Any]]] = {}  # digest -> the first such value, and the code in it
        self._labels: dict[str, str] = {}  # digest -> label
        self._texts: set[str] = set()  # values that are their own labels

    @property
    def code(self) -> list[Any]:
        return [found for _, code in self._first.values() for found in code]

    def key(self, value: Any) -> Any:
        """Equal for two values only if they hold the same."""
        if isinstance(value, str):
            self._texts.add(value)
        if isinstance(value, SCALARS):
            return repr(_whole(label(value)))
        self._reader.code.clear()
        try:
            digest = self._reader.digest(value)
        except (NoContentError, RecursionError) as error:
            raise ParameterError(
                f"values of {self._name} cannot be told apart, since {error}; give a name, and let the model look it up"
            ) from None
        code = list(dict.fromkeys(self._reader.code))
        for one, other in zip(code, self._first.setdefault(digest, (value, code))[1], strict=False):
            if one is not other:
                raise ParameterError(
                    f"two different values of {self._name} are both named {label(one)}; give each a name of its own"
                )
        return digest

    def seeding(self, value: Any) -> Any:
        """What stands for it in a run's seed."""
        return _whole(label(value)) if is_plain(value) or is_code(value) else self.key(value)

    def assign_labels(self, kept: Labels, loosely: bool) -> Labels:
        """Label each value by its text, and any other that prints alike with #2, #3 and so on.

        Labels that are `kept` stay with their content. Another version of a library may hold the same
        value differently, so `loosely` frees those whose content is not here.
        """
        labels = {text: digest for text, digest in kept.items() if digest in self._first or not loosely}
        self._labels = {digest: text for text, digest in labels.items()}
        numbers: dict[str, count] = {}
        for digest, (value, _) in self._first.items():
            text = label(value)
            while digest not in self._labels:
                number = next(numbers.setdefault(text, count(1)))
                free = text if number == 1 else f"{text} #{number}"
                if free not in self._texts and labels.setdefault(free, digest) == digest:
                    self._labels[digest] = free
        return labels

    def label(self, value: Any, *, whole: bool = False) -> Any:
        """With `whole`, 1.0 is 1."""
        if isinstance(value, SCALARS):
            return _whole(label(value)) if whole else label(value)
        return self._labels[self.key(value)]


def _whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value
