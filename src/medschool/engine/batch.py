"""The samples that are being written. They join and leave between any two steps."""

from collections import deque
from collections.abc import Callable, Hashable, Sequence
from itertools import islice

import numpy as np
from torch import Tensor

from medschool.engine.attention import tree_attention
from medschool.engine.banding import in_band_order
from medschool.engine.bands import DecodePass
from medschool.engine.blocks import Blocks
from medschool.engine.memory import no_room
from medschool.engine.pages import PAGE, Layout, Pages, pages_for
from medschool.engine.paths import TreePath
from medschool.engine.requests import Branch
from medschool.engine.sampler import NO_TOKEN, next_tokens, not_a_number
from medschool.engine.samples import Fill, Sample, Written
from medschool.engine.solo import SoloPass
from medschool.engine.tiles import KEY_MULTIPLE
from medschool.engine.tree import NO_INTS, Ints, common_length

# A sample is let in only if there is room for this many more of its tokens.
_HEADROOM = 2 * PAGE
# A server's clients may have several system prompts between them.
_NEIGHBOURS_BEFORE, _NEIGHBOURS_AFTER = 32, 4

Chooser = Callable[[Tensor, Sequence[Sample]], list[int]]


class Batch:
    """Samples wait in `queue`, have their prompt filled in by the tree, and then run.

    One that must give way goes back to the queue, and later carries on from its tokens.
    """

    def __init__(self, path: TreePath, pages: int, queue: deque[Sample], budget: int) -> None:
        self._path, self._queue, self._budget = path, queue, budget
        self._pages = Pages(pages, path.store)
        self._blocks = Blocks(path.store)
        _, _, kv_heads, size = path.store.layers[0].shape
        config, device = path.head.model.config.get_text_config(), path.head.model.device
        self._layout = Layout(config.num_attention_heads, kv_heads, size, device)
        self._filling: list[Sample] = []
        self._cut_lately: deque[list[tuple[Ints, Hashable]]] = deque(maxlen=3)
        """These are likely to be continued soon, so newer replies don't evict them."""
        self.running: list[Sample] = []

    @property
    def samples(self) -> list[Sample]:
        return [*self.running, *self._filling]

    @property
    def held(self) -> list[tuple[Ints, Hashable]]:
        """The prefixes that must stay in the store."""
        distinct = {(id(s.prompt), s.shared_length): s for s in self.running}
        return [(s.prompt[: s.shared_length], s.variant) for s in distinct.values()]

    def admit(self, max_rows: int, max_length: float) -> list[Fill]:
        """Let samples in from the front of the queue, while there is room."""
        self._filling = [sample for sample in self._filling if not sample.future.done()]
        present = self.samples
        # A pass for one prompt at a time would be slow, so wait until a few can come.
        if not self._queue or len(present) > max_rows - max(1, max_rows // 8):
            return []
        room = self._pages.capacity - sum(map(_pages_wanted, present))
        fills = []
        while self._queue and len(present) < max_rows and self._queue[0].length <= max_length:
            if not self._queue[0].fits_tree:
                break
            sample = self._queue.popleft()
            if sample.future.done():
                continue
            neighbours = [*present[-_NEIGHBOURS_BEFORE:], *islice(self._queue, _NEIGHBOURS_AFTER)]
            sample.shared_length = _worth_sharing(sample, neighbours)
            if _pages_wanted(sample) > room:
                if present:
                    self._queue.appendleft(sample)
                    break
                sample.shared_length = len(sample.prompt) - 1  # the store has room of its own
            room -= _pages_wanted(sample)
            present.append(sample)
            self._filling.append(sample)
            fills.append(Fill(sample))
        return fills

    def start(self, stored: Sequence[tuple[Branch, Ints]]) -> None:
        """Take over samples whose tokens have just been stored in these slots."""
        pages, slots, before = [], [], len(self.running)
        for fill, path in stored:
            if not isinstance(fill, Fill):
                continue
            fill.stored, sample = True, fill.sample
            if sample not in self._filling:  # it was cancelled
                continue
            self._filling.remove(sample)
            own = path[sample.shared_length :]
            if pages_for(len(own)) > self._pages.free:
                self._give_way(sample)
                continue
            sample.shared_slots = path[: sample.shared_length]
            sample.pages = self._pages.take(pages_for(len(own)))
            self.running.append(sample)
            if len(own):
                pages += sample.pages
                slots.append(own.take(np.arange(len(sample.pages) * PAGE), mode="clip"))
        if pages:
            self._pages.prepare()
            self._pages.copy_in(pages, np.concatenate(slots))
        for sample in self.running[before:]:
            self._share_beginnings(sample)

    def _share_beginnings(self, newcomer: Sample) -> None:
        """Those that came before there was anyone to share with now drop their own copy."""
        shared = newcomer.prompt[: newcomer.shared_length]
        for sample in self.running if newcomer.alone and len(shared) >= PAGE else ():
            if not sample.shared_length and sample.variant == newcomer.variant:
                count = common_length(sample.prompt[:-1], shared) // PAGE
                self._pages.release(sample.pages[:count])
                sample.pages, sample.shared_length = sample.pages[count:], count * PAGE
                sample.shared_slots = newcomer.shared_slots[: count * PAGE]

    def write_tokens(
        self, variant: Hashable, max_length: float, choose: Chooser = next_tokens
    ) -> dict[Sample, int]:
        """The next token of each sample of `variant`."""
        self._make_room(max_length)
        samples = in_band_order([sample for sample in self.running if sample.variant == variant])
        if not samples:
            return {}
        self._blocks.begin_step(limit=self._pages.free * PAGE)
        decode_pass: SoloPass | DecodePass
        if len(samples) == 1 and not samples[0].shared_length and self._layout.device.type == "cpu":
            decode_pass = SoloPass(samples[0], self._pages, self._layout)
        else:
            decode_pass = DecodePass(samples, self._blocks, self._pages, self._layout)
        self._blocks.end_planning()
        for sample in samples:
            sample.ask_guide()
        # Not in two lanes: each would read all the weights, and they would queue for the GIL.
        with tree_attention(self._path.head.model):
            logits = self._path.head.logits(
                exact=any(sample.decoding.odds for sample in samples),
                input_ids=decode_pass.tokens[None],
                position_ids=decode_pass.positions[None],
                tree_pass=decode_pass,
            )
        return dict(zip(samples, choose(logits, samples), strict=True))

    def add(self, tokens: dict[Sample, int]) -> None:
        ended: dict[Sample, Written] = {}
        for sample, token in tokens.items():
            if token == NO_TOKEN:
                sample.fail(not_a_number())
            elif written := sample.add(token):
                ended[sample] = written
        try:
            if ended:
                self._keep(list(ended))
        finally:
            for sample, written in ended.items():
                sample.finish(written)

    def _make_room(self, max_length: float) -> None:
        """Drop what has ended, and find each sample a place for its token. The oldest go first."""
        for sample in [s for s in self.running if s.future.done() or s.length > max_length]:
            self._leave(sample)
        fresh = []
        for sample in list(self.running):
            if sample.own_length <= len(sample.pages) * PAGE:
                continue
            while not self._pages.free and sample in self.running:
                self._leave(self.running[-1])
            if sample in self.running:
                sample.pages += self._pages.take(1)
                fresh.append(sample.pages[-1])
        self._pages.prepare()
        if fresh:
            self._pages.clear(fresh)

    def _leave(self, sample: Sample) -> None:
        self.running.remove(sample)
        self._pages.release(sample.pages)
        sample.pages, sample.shared_slots = [], NO_INTS
        if not sample.future.done():
            self._give_way(sample)

    def _give_way(self, sample: Sample) -> None:
        if sample.own_length > self._pages.capacity * PAGE:
            sample.fail(no_room(sample.length, self._budget))
        else:
            self._queue.appendleft(sample)

    def _keep(self, ended: Sequence[Sample]) -> None:
        """Put finished replies in the tree, where a prompt that continues one finds it."""
        recent = [item for items in self._cut_lately for item in items]
        room = sum(sample.own_length for sample in ended)
        tree = self._path.begin_step([*self.held, *recent], room)
        self._cut_lately.append([(s.tokens()[:-1], s.variant) for s in ended if s.reached_limit])
        places, slots = [], []
        for sample in ended:
            tokens = sample.tokens()[:-1]
            known = len(tree.match(tokens, sample.variant))
            path = tree.extend(tokens, sample.variant)
            own = np.arange(known, len(path)) - sample.shared_length
            places.append(np.asarray(sample.pages)[own // PAGE] * PAGE + own % PAGE)
            slots.append(path[known:])
        self._pages.copy_out(np.concatenate(places), np.concatenate(slots))


def _pages_wanted(sample: Sample) -> int:
    left = sample.decoding.max_tokens - len(sample.written)
    return pages_for(sample.own_length + min(left - 1, _HEADROOM))


def _worth_sharing(sample: Sample, neighbours: Sequence[Sample]) -> int:
    """A prompt's own samples share all of it. Otherwise it takes three to gain from sharing."""
    if not sample.alone:
        return len(sample.prompt) - 1
    common = sorted(
        common_length(sample.prompt[:-1], other.prompt)
        for other in neighbours
        if other.variant == sample.variant
    )
    return common[-2] // KEY_MULTIPLE * KEY_MULTIPLE if len(common) > 1 else 0
