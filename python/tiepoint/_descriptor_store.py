"""The descriptors of more images than fit in memory."""

import os
from collections.abc import Iterable

from tiepoint import _core
from tiepoint._descriptors import Metric
from tiepoint._errors import InputError
from tiepoint._features import Features
from tiepoint._frameworks import Array
from tiepoint._matching import Matches, split, to_filters
from tiepoint._options import whole


class DescriptorStore:
    """Prepares each image once, and moves the least recently used from GPU to host to disk.

    It works on the device of the first descriptors that it gets. Budgets never change a result.

    Args:
        metric: "l2" unless given, but bare bytes must say.
        four_bit: As for a DescriptorSet.
        hashed: As for a DescriptorSet.
        gpu_budget: The most bytes of descriptors on the GPU. None is no limit.
        host_budget: The same for the host's memory.
        folder: Where the rest goes, in one file that lasts as long as the store. By default the
            system's temporary folder.
    """

    def __init__(
        self,
        *,
        metric: Metric | None = None,
        four_bit: bool = False,
        hashed: bool = False,
        gpu_budget: int | None = None,
        host_budget: int | None = None,
        folder: str | os.PathLike[str] | None = None,
    ) -> None:
        gpu = None if gpu_budget is None else whole("gpu_budget", gpu_budget, 63)
        host = None if host_budget is None else whole("host_budget", host_budget, 63)
        self._metric = metric
        self._store = _core.Store((metric, bool(four_bit), bool(hashed)), gpu, host, folder)

    def add(self, descriptors: Features | Array) -> int:
        """Copies an image's descriptors, and returns how many images came before it."""
        if not isinstance(descriptors, Features):
            return self._store.add(descriptors, self._metric is not None)
        if self._metric is None and descriptors.metric != "l2":
            raise InputError(f"these features need a store with metric={descriptors.metric!r}")
        return self._store.add(descriptors.descriptors, True)

    def match(
        self,
        pairs: Iterable[tuple[int, int]],
        *,
        ratio: float | None = 0.8,
        mutual: bool = True,
        one_to_one: bool = False,
        max_distance: float | None = None,
        approximate: bool = False,
    ) -> list[Matches]:
        """Matches pairs of images, named by what `add` returned, with the filters of `match`.

        The results are NumPy's on any device, so that they too take no room on the GPU.
        """
        ids = [(whole("pairs", first), whole("pairs", second)) for first, second in pairs]
        filters = to_filters(ratio, mutual, one_to_one, max_distance, approximate)
        parts: dict[int, tuple[Array, Array]] = {}
        for which, *found in self._store.match(ids, filters):
            parts.update(zip(which, split(*found), strict=True))
        return [Matches(*parts[i]) for i in range(len(ids))]

    @property
    def usage(self) -> dict[str, int]:
        """Bytes of descriptors in "gpu", "host" and "disk". An image may be in several."""
        return dict(zip(("gpu", "host", "disk"), self._store.sizes()[1:], strict=True))

    def __len__(self) -> int:
        return self._store.sizes()[0]

    def __repr__(self) -> str:
        return f"<DescriptorStore: {len(self)} images, {self.usage}>"
