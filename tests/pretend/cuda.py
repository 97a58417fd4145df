"""CUDA cards for a machine that has none. They compute real values on the CPU, raise where CUDA would, and count.

A tensor on a card is an ordinary one whose storage is on record here. A function mode makes it report that card, and
a dispatch mode sees each operation on it. Autocast follows the CPU's rules, and only the calling thread has the cards.
"""

import contextlib
import math
import sys
import weakref
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

import pcfix

# No machine has these, so what pcfix caches for each device never reaches a real card. None is the current one.
CARD, FLOAT32_CARD, PLAIN_CARD = (torch.device("cuda", index) for index in (40, 41, 42))  # only the first has bfloat16
CPU, PACKAGE = torch.device("cpu"), str(Path(pcfix.__file__).parent)
READ_BY_HOST = {"_local_scalar_dense", "nonzero", "masked_select", "equal", "_unique2", "unique_dim", "bincount"}
READ_BY_HOST |= {"unique_consecutive", "_linalg_check_errors", "_linalg_eigh", "_linalg_svd"}
INDEXING = {"index", "index_put", "index_put_", "_index_put_impl_"}
PRODUCTS = {"mm", "bmm", "addmm", "baddbmm"}
TENSORS_A_LAUNCH = 36  # of an operation on lists, at worst
_places = weakref.WeakKeyDictionary()  # a storage's card, or "pinned". Cached networks outlive a test


def tensors_in(values):
    for value in values:
        if isinstance(value, Tensor):
            yield value
        elif isinstance(value, list | tuple):
            yield from tensors_in(value)


def card_of(tensor):
    with torch._C.DisableTorchFunction():
        place = _places.get(tensor.untyped_storage())
    return None if place == "pinned" else place


def caller():
    frame = sys._getframe()
    while frame and not frame.f_code.co_filename.startswith(PACKAGE):
        frame = frame.f_back
    return f"{frame.f_code.co_filename[len(PACKAGE) + 1 :]}:{frame.f_code.co_name}" if frame else "outside pcfix"


class Cards:
    """`launches` and `waits` are counted by the function of pcfix that caused them.

    A launch is one operation of torch or one Triton kernel. A wait holds the host until the card's queue is empty.
    """

    def __init__(self, total_memory=80e9):
        self.total_memory, self.current, self.bytes = total_memory, 0, 0
        self.asked, self.beside = None, None  # of the call under way: the device it names, and that of its tensors
        self.arriving = []  # copies to the host that nobody has waited for
        self.reset()

    def reset(self):
        self.launches, self.waits, self.event_waits, self._before, self.peak = Counter(), Counter(), 0, self.bytes, 0

    def place(self, tensor, card):
        if (storage := tensor.untyped_storage()) in _places:
            return
        if self.bytes + storage.nbytes() > self.total_memory:
            raise torch.OutOfMemoryError("CUDA out of memory")
        _places[storage] = card
        self.bytes += storage.nbytes()
        self.peak = max(self.peak, self.bytes - self._before)
        weakref.finalize(storage, self._free, storage.nbytes())

    def _free(self, size):
        self.bytes -= size

    def named(self, device):
        device = torch.device(device)
        return torch.device("cuda", self.current) if device == torch.device("cuda") else device

    def wait(self):
        self.waits[caller()] += 1
        self._arrive(self.arriving)

    def _arrive(self, copies):
        for host, values in copies:
            host.copy_(values)
        self.arriving = [copy for copy in self.arriving if not any(copy is done for done in copies)]

    def event(self):
        queued = []

        def synchronize():
            self.event_waits += 1
            self._arrive(queued)

        return SimpleNamespace(record=lambda: queued.extend(self.arriving), synchronize=synchronize)

    @contextlib.contextmanager
    def as_current(self, card):
        before, self.current = self.current, self.named(card).index
        try:
            yield
        finally:
            self.current = before

    @contextlib.contextmanager
    def installed(self, monkeypatch):
        cuda, autocast, grouped = torch.cuda, torch.autocast.__init__, torch._C._group_tensors_by_device_and_dtype

        def on_cpu(self, device_type, *rest, **named):
            autocast(self, "cpu", *rest, **named)

        def by_card(lists, *rest):
            groups = grouped(lists, *rest).items()
            return {(card_of(group[0][0][0]) or CPU, dtype): group for (_, dtype), group in groups}

        with monkeypatch.context() as patch:
            patch.setattr(cuda, "is_available", lambda: True)
            patch.setattr(cuda, "_lazy_init", lambda: None)
            patch.setattr(cuda, "device_count", lambda: PLAIN_CARD.index + 1)
            patch.setattr(cuda, "is_bf16_supported", lambda **_: self.current == CARD.index)
            patch.setattr(cuda, "get_device_name", lambda card: "a pretend card")
            patch.setattr(cuda, "get_device_properties", lambda card: self)
            patch.setattr(cuda, "device", self.as_current)
            patch.setattr(cuda, "device_of", lambda tensor: self.as_current(card_of(tensor)))
            patch.setattr(cuda, "Event", self.event)
            for name in "manual_seed_all", "get_rng_state", "set_rng_state", "empty_cache":
                patch.setattr(cuda, name, lambda *_: None)
            patch.setattr(torch.autocast, "__init__", on_cpu)
            patch.setattr(torch._C, "_group_tensors_by_device_and_dtype", by_card)
            with Calls(self), Operations(self):
                yield self


class Calls(TorchFunctionMode):
    """Answers where a tensor is, and takes the cards out of the arguments before torch sees them."""

    def __init__(self, cards):
        super().__init__()
        self.cards = cards

    def __torch_function__(self, function, types, args=(), kwargs=None):
        cards, kwargs, name = self.cards, dict(kwargs or {}), function.__name__
        card = next(filter(None, map(card_of, tensors_in([args, *kwargs.values()]))), None)
        if name == "__get__":
            answers = {"device": card, "is_cuda": True, "is_cpu": False} if card else {}
            field = getattr(function.__self__, "__name__", None)
            return answers[field] if field in answers else function(*args)
        if name in ("numpy", "__array__") and card:
            raise TypeError(f"can't convert {card} device type tensor to numpy")
        if name == "tolist" and card:
            cards.wait()
        if name == "pin_memory":
            _places[(pinned := args[0].clone()).untyped_storage()] = "pinned"
            return pinned
        if name == "cpu":
            return self.moved(args[0], CPU)
        if name == "to":
            copy = kwargs.pop("copy", False)
            device, dtype, non_blocking, _ = torch._C._nn._parse_to(*args[1:], **kwargs)
            if isinstance(like := args[1] if args[1:] else None, Tensor):
                device = card_of(like) or CPU
            device = cards.named(device or card_of(args[0]) or CPU)
            return self.moved(args[0], device, non_blocking).to(dtype or args[0].dtype, copy=copy)
        asked = kwargs.get("device") and cards.named(kwargs["device"])
        if asked:
            kwargs["device"] = CPU
        if name in ("tensor", "as_tensor", "new_tensor"):  # these are filled on the host
            return self.moved(function(*args, **kwargs), asked or card or CPU)
        return self.run(asked, card, function, *args, **kwargs)

    def run(self, asked, beside, function, /, *args, **kwargs):
        before = self.cards.asked, self.cards.beside
        self.cards.asked, self.cards.beside = asked, beside
        try:
            return function(*args, **kwargs)
        finally:
            self.cards.asked, self.cards.beside = before

    def moved(self, tensor, device, non_blocking=False):
        if device == (card := card_of(tensor) or CPU):
            return tensor
        copy = self.run(device, None, torch.clone, tensor)
        if non_blocking and device == CPU:  # NaN until somebody waits for it
            self.cards.arriving.append((copy, copy.clone()))
            copy.fill_(math.nan)
        elif CPU in (card, device) and not (non_blocking and _places.get(tensor.untyped_storage()) == "pinned"):
            self.cards.wait()
        return copy


class Operations(TorchDispatchMode):
    """Checks and counts each operation, the gradient's too, and puts its results where its inputs are."""

    def __init__(self, cards):
        super().__init__()
        self.cards = cards

    @classmethod
    def _should_skip_dynamo(cls):
        return False  # importing it takes seconds

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        cards, kwargs, name = self.cards, kwargs or {}, operation.overloadpacket.__name__
        inputs = list(tensors_in([args, *kwargs.values()]))
        places = [card_of(tensor) for tensor in inputs]
        card = cards.asked or next(filter(None, places), None) or (None if inputs else cards.beside)
        if card in (None, CPU):
            return operation(*args, **kwargs)
        if torch.is_inference_mode_enabled():  # which hands over composite operations whole
            with self:
                if (result := operation.decompose(*args, **kwargs)) is not NotImplemented:
                    return result
        if not cards.asked:
            self.check(name, args, dict(zip(inputs, places, strict=True)), card)
        if kwargs.get("generator"):
            raise RuntimeError("Expected a 'cuda' device type for generator but found 'cpu'")
        if name in READ_BY_HOST or (name == "repeat_interleave" and kwargs.get("output_size") is None):
            cards.wait()
        if name in PRODUCTS and {tensor.dtype for tensor in inputs} == {torch.bfloat16}:  # most CPUs are slow at it
            result = operation(*(tensor.float() for tensor in args), **kwargs).bfloat16()
        else:
            result = operation(*args, **kwargs)
        if not operation.is_view:
            if "empty" not in name and name != "_unsafe_view":
                on_lists = name.startswith(("_foreach_", "_fused_adam"))
                cards.launches[caller()] += math.ceil(len(args[0]) / TENSORS_A_LAUNCH) if on_lists else 1
            for tensor in () if operation._schema.is_mutable else tensors_in([result]):
                cards.place(tensor, card)
        return result

    def check(self, name, args, places, card):
        """CUDA takes single numbers from the host, and indexes too, for which it waits."""
        strangers = {tensor for tensor, place in places.items() if place != card and (place or tensor.dim())}
        if name in INDEXING and places[args[0]]:
            indexes = set(tensors_in(args[1]))
            if any(index.dtype == torch.bool or not places[index] for index in indexes):
                self.cards.wait()
            strangers -= {index for index in indexes if not places[index]}
        if name == "copy_" and strangers:
            self.cards.wait()
        elif strangers:
            raise RuntimeError(f"Expected all tensors to be on the same device: {name} in {caller()}")
