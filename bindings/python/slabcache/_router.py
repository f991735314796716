"""Router: picks a node for each key, as a memcached client does."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Literal

from . import _native
from ._errors import InvalidArgumentError


class Router(_native.Router):
    """Maps keys to nodes. It opens no socket, never changes, and is thread-safe.

    A node is "HOST[:PORT[:WEIGHT]]"; a mapping gives "HOST:PORT" its weight.
    virtual_nodes is the ring's number of points for each unit of weight.
    """

    __module__ = "slabcache"
    __slots__ = ("_arguments",)

    def __init__(
        self,
        nodes: Iterable[str] | Mapping[str, int],
        scheme: Literal["ring", "ketama", "modulo"] = "ring",
        virtual_nodes: int | None = None,
    ) -> None:
        if isinstance(nodes, str):
            raise TypeError("expected an iterable of nodes, not one string")
        if isinstance(nodes, Mapping):
            # Without a port, the weight would be read as one.
            names = Router(list(nodes), "modulo").nodes
            nodes = map("{}:{}".format, names, nodes.values())
        if scheme not in _native.SCHEMES:
            raise InvalidArgumentError(f"{scheme!r} is not ring, ketama or modulo")
        if virtual_nodes is not None and not 0 < virtual_nodes < 2**32:
            raise InvalidArgumentError(f"{virtual_nodes} virtual nodes is out of range")
        nodes = tuple(nodes)
        super().__init__(nodes, _native.SCHEMES[scheme], virtual_nodes or 0)
        self._arguments = nodes, scheme, virtual_nodes

    def __reduce__(self) -> tuple[type[Router], tuple[object, ...]]:
        return type(self), self._arguments

    def __repr__(self) -> str:
        return f"slabcache.Router{self._arguments!r}"
