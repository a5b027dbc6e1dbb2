"""How an algorithm that spans frames keeps its results, without knowing where its inputs come from.

Such an algorithm states its inputs as a protocol, and marks as a *stage* each function of them that is worth
keeping. The inputs decide how it is kept: in memory for a test or a notebook, or as a task in the pipeline.
"""

from collections.abc import Callable
from functools import update_wrapper
from typing import Any, ClassVar, Concatenate, Protocol

from twinplate.core.jobs.tasks import Call, Task, Work, positional

type Derivation = tuple[tuple[str, str], ...]
"""The class and the part of each of some `DerivedInputs`, which are made one from another."""


class Inputs(Protocol):
    """What the inputs of any such algorithm offer."""

    def result_of(self, stage: Stage[..., Any], args: tuple[Any, ...], derived: Derivation = ()) -> Any:
        """Of a stage on these inputs, or on those that are derived from them."""

    def check(self) -> None:
        """Raise `Cancelled` if the work is no longer wanted. Long loops call this."""


class DerivedInputs[Base: Inputs]:
    """Inputs that are made from others, and keep their results with them."""

    classes: ClassVar[dict[str, type[DerivedInputs[Any]]]] = {}

    def __init_subclass__(cls) -> None:
        cls.classes[cls.__name__] = cls

    def __init__(self, base: Base, part: str = "") -> None:
        """`part` tells several inputs of one class apart."""
        self.base = base
        self.part = part

    @classmethod
    def of(cls, inputs: Inputs, derived: Derivation) -> Inputs:
        for name, part in derived:
            inputs = cls.classes[name](inputs, part)
        return inputs

    def result_of(self, stage: Stage[..., Any], args: tuple[Any, ...], derived: Derivation = ()) -> Any:
        return self.base.result_of(stage, args, ((type(self).__name__, self.part), *derived))

    def check(self) -> None:
        self.base.check()


class MemoryInputs:
    """Inputs that keep every result for as long as they live."""

    def __init__(self) -> None:
        self._results: dict[tuple[Stage[..., Any], tuple[Any, ...], Derivation], Any] = {}

    def result_of(self, stage: Stage[..., Any], args: tuple[Any, ...], derived: Derivation = ()) -> Any:
        if (stage, args, derived) not in self._results:
            self._results[stage, args, derived] = stage.function(DerivedInputs.of(self, derived), *args)
        return self._results[stage, args, derived]

    def check(self) -> None:
        pass


class TracedInputs:
    """Inputs that are answered by facts and tasks. Each stage runs as a task, with fresh inputs of the same class."""

    classes: ClassVar[dict[str, type[TracedInputs]]] = {}

    def __init_subclass__(cls) -> None:
        cls.classes[cls.__name__] = cls

    def __init__(self, work: Work, part: str = "") -> None:
        """`part` tells several inputs of one class apart."""
        self.work = work
        self.part = part

    def result_of(self, stage: Stage[..., Any], args: tuple[Any, ...], derived: Derivation = ()) -> Any:
        return self.work.ask(Call(stage.task, (type(self).__name__, self.part, derived, *args)))

    def check(self) -> None:
        self.work.check()


class _StageTask(Task[..., Any]):
    """Its first arguments name the class of its inputs, their part, and any that are derived from them."""

    def run(self, work: Work, *args: Any) -> Any:
        inputs, part, derived, *rest = args
        return self.function(DerivedInputs.of(TracedInputs.classes[inputs](work, part), derived), *rest)

    @property
    def argument_types(self) -> list[Any]:
        return [str, str, Derivation, *super().argument_types]


class Stage[**Arguments, Value]:
    def __init__(self, function: Callable[..., Value]) -> None:
        self.function = function
        self.task = _StageTask(function)
        update_wrapper(self, function)

    def __call__(self, inputs: Inputs, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Value:
        return inputs.result_of(self, positional(self.function, args, kwargs))

    def __reduce__(self) -> str:
        return self.function.__qualname__


def stage[**Arguments, Value](function: Callable[Concatenate[Any, Arguments], Value]) -> Stage[Arguments, Value]:
    """Keep the results of a function of some inputs. Its other arguments are as a task's."""
    return Stage(function)
