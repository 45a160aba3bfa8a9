"""What a task shows the agent."""

from collections.abc import Mapping

SYMBOL = "symbol"  # the one feature of an observation that is a single symbol


class Observation(str):
    """An observation's name, such as `A` or `colour=red place=3`, with its `features`."""

    __slots__ = ("_features",)
    _features: dict[str, str] | None

    def __new__(cls, shown: object) -> "Observation":
        features = None
        if isinstance(shown, Mapping):
            features = {str(name): str(value) for name, value in shown.items()}
            pairs = (v if name == SYMBOL else f"{name}={v}" for name, v in features.items())
            shown = " ".join(pairs)
        elif isinstance(shown, Observation):
            return shown
        observation = super().__new__(cls, shown)
        observation._features = features
        return observation

    @property
    def features(self) -> Mapping[str, str]:
        """The named features in order. A single symbol is the one feature `symbol`."""
        return {SYMBOL: str(self)} if self._features is None else self._features
