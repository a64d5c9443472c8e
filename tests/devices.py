"""Dispatch modes that show on a CPU what would go wrong, or be slow, on a GPU."""

import weakref
from collections import Counter

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

aten = torch.ops.aten
_INDEXING = (aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_)


def tensors(tree):
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


class AsIfGpu(TorchDispatchMode):
    """Holds the `meta` device to a GPU's rules, and counts. What is read from it is all ones."""

    def __init__(self):
        super().__init__()
        self.operators = Counter()
        self.reads = 0
        self.largest_upload = 0
        self.largest_float32_copy = 0

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        kwargs, kind = kwargs or {}, operator.overloadpacket
        if torch.is_inference_mode_enabled():  # There, an operator such as `item` arrives whole.
            with self:
                if (result := operator.decompose(*args, **kwargs)) is not NotImplemented:
                    return result
        self.operators[kind.__name__] += 1
        given = tensors(
            ([args[0], *args[2:]] if kind in _INDEXING else args, kwargs)
        )  # Indexes may be anywhere.
        devices = {tensor.device.type for tensor in given if tensor.dim() or tensor.is_meta}
        if len(devices) > 1 and kind is not aten.copy_:
            raise AssertionError(f"{operator} is given tensors on {sorted(devices)}")
        if kind is aten._local_scalar_dense and args[0].is_meta:
            self.reads += 1
            return torch.ones((), dtype=args[0].dtype).item()
        if kind is aten._to_copy:
            source, target = args[0], torch.device(kwargs.get("device") or args[0].device)
            if source.is_meta and target.type == "cpu":
                self.reads += 1
                return torch.ones(source.shape, dtype=kwargs.get("dtype", source.dtype))
            if source.is_cpu and target.type == "meta":
                self.largest_upload = max(self.largest_upload, source.nbytes)
            elif kwargs.get("dtype") == torch.float32 != source.dtype:
                self.largest_float32_copy = max(self.largest_float32_copy, source.numel())
        return operator(*args, **kwargs)


class Scarce(TorchDispatchMode):
    """Counts the bytes of the live tensors that were made inside it, and has no more than `most`."""

    def __init__(self, most=float("inf")):
        super().__init__()
        self.most, self.live, self.peak, self.refusals = most, 0, 0, 0
        self._counted = set()

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        result = operator(*args, **kwargs or {})
        given = {tensor.untyped_storage()._cdata for tensor in tensors((args, kwargs))}
        for storage in (tensor.untyped_storage() for tensor in tensors(result)):
            if storage._cdata not in given and storage._cdata not in self._counted:
                if self.live + storage.nbytes() > self.most:
                    self.refusals += 1
                    raise torch.OutOfMemoryError("CUDA out of memory.")
                self._counted.add(storage._cdata)
                self.live += storage.nbytes()
                self.peak = max(self.peak, self.live)
                weakref.finalize(storage, self._free, storage._cdata, storage.nbytes())
        return result

    def _free(self, address, size):
        self._counted.discard(address)
        self.live -= size
