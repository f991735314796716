"""What a function's code names, reads and writes."""

from __future__ import annotations

import dis
import functools
import inspect
import re
import types
from collections.abc import Iterator
from typing import NamedTuple

_Steps = list[dis.Instruction]

# The methods that change a list, dict, set or deque. The first keep its members.
_KEEPERS = {"add", "append", "appendleft", "extend", "insert", "move_to_end"}
_KEEPERS |= {"reverse", "setdefault", "sort", "subtract"}
_MUTATORS = {"clear", "discard", "pop", "popitem", "popleft", "remove", "update"}
_MUTATORS |= _KEEPERS

_GLOBAL_LOADS = "LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"

# An augmented assignment has one of these just before it stores.
_SWAPS = "SWAP", "ROT_TWO", "ROT_THREE"

# Python 3.10 has an instruction for each operator.
_OLD_SUMS = "BINARY_ADD", "INPLACE_ADD", "INPLACE_SUBTRACT"

# What follows the load of `n` in `n += 1`, `n[key] += 1` and `n.append(`, and so on.
_COUNT = re.compile(
    r"(LOAD_\w+ (DUP_TOP_TWO|COPY COPY) BINARY_(SUBSCR|OP) )?LOAD_(CONST|SMALL_INT) \+="
    r"|\.(add|append) "
)


class Writes(NamedTuple):
    """The variables and attributes that code assigns, or whose values it changes."""

    changed: frozenset[str] = frozenset()
    # Those that it does more to than count in, add to or take the next item from.
    overwritten: frozenset[str] = frozenset()

    def union(self, other: Writes) -> Writes:
        return Writes(
            self.changed | other.changed, self.overwritten | other.overwritten
        )


class Usage(NamedTuple):
    """Of some code and the code within it."""

    names: tuple[str, ...]  # Of globals and attributes.
    globals: tuple[str, ...]
    # The globals and captured variables that it does more with than count or log in.
    read: frozenset[str]
    strings: tuple[str, ...]  # Literals that could be names, as for getattr().
    imports: tuple[tuple[str, tuple[str, ...]], ...]  # Modules, and what is taken.
    writes: Writes
    # It reads the environment by a name that is not a literal, or as a whole.
    reads_any_variable: bool
    reads_any_attribute: bool  # The same with getattr() or vars().


class Assignment(NamedTuple):
    """A statement that sets an attribute."""

    attribute: str
    names: set[str]  # What its value is made from.
    is_from_argument: bool
    is_augmented: bool


@functools.lru_cache(maxsize=4096)  # dis is slow.
def usage_of(code: types.CodeType) -> Usage:
    codes = list(_with_inner(code))
    steps = [step for each in codes for step in _steps(each)]
    constants = [value for each in codes for value in each.co_consts]
    for each in constants:  # It grows as it is read.
        if type(each) in (tuple, frozenset):
            constants += each if type(each) is tuple else sorted(each, key=ascii)
    written = list(_written(steps))
    return Usage(
        tuple(name for each in codes for name in each.co_names),
        tuple(s.argval for s in steps if s.opname in _GLOBAL_LOADS),
        frozenset(_read(steps)),
        tuple(each for each in constants if type(each) is str and each.isidentifier()),
        tuple(
            ("." * steps[at - 2].argval + step.argval, steps[at - 1].argval or ())
            for at, step in enumerate(steps)
            if step.opname == "IMPORT_NAME"
        ),
        Writes(
            frozenset(name for name, _ in written),
            frozenset(name for name, overwrites in written if overwrites),
        ),
        _reads_any_variable(steps),
        _reads_any_attribute(steps),
    )


def parameters_of(code: types.CodeType) -> tuple[str, ...]:
    starred = code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS)
    count = code.co_argcount + code.co_kwonlyargcount + starred.bit_count()
    return code.co_varnames[:count]


def assignments_of(method: types.CodeType) -> Iterator[Assignment]:
    if dis.opmap["STORE_ATTR"] not in method.co_code[::2]:
        return
    from_arguments = set(parameters_of(method)[1:])
    names: set[str] = set()
    variables: set[str] = set()
    previous = ""
    for step in _steps(method):
        operands = [each for each in _operands(step) if isinstance(each, str)]
        is_variable = "FAST" in step.opname or "DEREF" in step.opname
        if step.opname.startswith(("STORE_", "POP_TOP")):
            is_from_argument = not from_arguments.isdisjoint(variables)
            if step.opname == "STORE_ATTR":
                yield Assignment(
                    step.argval, names, is_from_argument, previous in _SWAPS
                )
            elif is_variable and is_from_argument:
                from_arguments.add(operands[0])
            if operands or "CALL" in previous:  # `a or b` has a POP_TOP within it.
                names, variables = set(), set(operands[1:])
        elif step.opname.startswith("LOAD_"):
            (variables if is_variable else names).update(operands)
        previous = step.opname


def _with_inner(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for each in code.co_consts:
        if isinstance(each, types.CodeType):
            yield from _with_inner(each)


def _steps(code: types.CodeType) -> _Steps:
    return [s for s in dis.get_instructions(code) if s.opname != "EXTENDED_ARG"]


def _operands(step: dis.Instruction) -> tuple[object, ...]:
    """From Python 3.13, one instruction may stand for two."""
    if "CONST" in step.opname or step.arg is None:
        return ()
    return step.argval if type(step.argval) is tuple else (step.argval,)


def _read(steps: _Steps) -> Iterator[str]:
    for at, step in enumerate(steps):
        if step.opname in _GLOBAL_LOADS or re.match("LOAD_.*DEREF", step.opname):
            following = " ".join(map(_word_for, steps[at + 1 : at + 7]))
            if not _COUNT.match(following):
                yield step.argval


def _word_for(step: dis.Instruction) -> str:
    if step.opname in ("LOAD_ATTR", "LOAD_METHOD"):
        return f".{step.argval}"
    return "+=" if _is_in_place(step) else step.opname


def _written(steps: _Steps) -> Iterator[tuple[str, bool]]:
    """Yield each name that is changed, and whether a value may be lost."""
    start = 0  # Of the statement.
    for at, step in enumerate(steps):
        action, _, target = step.opname.partition("_")
        if action in ("STORE", "DELETE") and target in ("ATTR", "DEREF", "GLOBAL"):
            # `order.rate = settings.rate` changes no setting.
            if step.opname != "STORE_ATTR" or not _is_local_object(steps[at - 1]):
                yield step.argval, not _is_sum(steps[start:at], step.argval, 1)
        elif action in ("STORE", "DELETE") and target == "SUBSCR":
            is_augmented = steps[at - 1].opname in _SWAPS
            for name in _source(steps, at, 2 if is_augmented else 1):
                yield name, not _is_sum(steps[start:at], name, 1 if is_augmented else 2)
        elif target in ("ATTR", "METHOD") and step.argval in _MUTATORS:
            is_kept = step.argval in _KEEPERS or _takes_next(steps[at : at + 2])
            for name in _source(steps, at, 0):
                yield name, not is_kept
        elif _is_in_place(step):
            for name in _source(steps, at, 1):
                yield name, not _adds(step)
        if action in ("STORE", "DELETE", "POP", "RETURN"):
            start = at + 1


def _is_sum(statement: _Steps, name: str, uses: int) -> bool:
    """Whether it is like `n += 1` or `n[key] = n.get(key, 0) + 1`."""
    found = sum(_operands(step).count(name) for step in statement)
    return found >= uses and any(map(_adds, statement))


def _takes_next(steps: _Steps) -> bool:
    """Whether it is pop(), pop(0) or popleft(), which use a list as an iterator."""
    method, following = steps
    return method.argval in ("pop", "popleft") and (
        "CALL" in following.opname or following.argval == 0
    )


def _adds(step: dis.Instruction) -> bool:
    is_new_form = step.opname == "BINARY_OP" and step.argrepr in ("+", "+=", "-=")
    return is_new_form or step.opname in _OLD_SUMS


def _reads_any_variable(steps: _Steps) -> bool:
    steps = [s for s in steps if s.opname != "PUSH_NULL" and s.argval != "get"]
    return any(
        "LOAD_" in step.opname
        and step.argval in ("environ", "getenv")
        and not _is_literal(steps[at + 1 : at + 4])
        for at, step in enumerate(steps)
    )


def _reads_any_attribute(steps: _Steps) -> bool:
    steps = [s for s in steps if s.opname not in ("PUSH_NULL", "LOAD_ATTR")]
    return any(
        step.opname in _GLOBAL_LOADS
        and step.argval in ("getattr", "vars")
        and not _is_literal(steps[at + 2 : at + 5])
        for at, step in enumerate(steps)
    )


def _is_literal(steps: _Steps) -> bool:
    """Whether these load a literal, and not the start of a name that they build."""
    if not steps or steps[0].opname != "LOAD_CONST":
        return False
    text = str(steps[0].argval)
    is_built = any(
        "FORMAT" in s.opname or s.opname == "BINARY_ADD" or s.argrepr == "+"
        for s in steps[2:]
    )
    return text.isidentifier() and not text.endswith("_") and not is_built


def _is_local_object(step: dis.Instruction) -> bool:
    return "LOAD_FAST" in step.opname and _operands(step)[-1] not in ("self", "cls")


def _is_in_place(step: dis.Instruction) -> bool:
    is_new_form = step.opname == "BINARY_OP" and step.argrepr.endswith("=")
    return is_new_form or step.opname.startswith("INPLACE_")


def _source(steps: _Steps, at: int, depth: int) -> Iterator[str]:
    """Yield the name that an operand came from: `b` for `a.b[c]`.

    Before step `at`, the operand has `depth` others above it on the stack.
    """
    while at > 0 and depth >= 0:
        at -= 1
        step = steps[at]
        names = _operands(step)[::-1] if "LOAD_" in step.opname else ()
        if depth < len(names) and isinstance(name := names[depth], str):
            yield name
            return
        depth -= dis.stack_effect(step.opcode, step.arg, jump=False)
