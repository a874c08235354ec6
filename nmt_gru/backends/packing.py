"""A model's weights in the native core's layout. Each shape is checked here, before C sees it."""

from ctypes import byref
from typing import Any

import numpy as np

from nmt_gru.backends.library import Floats, Layer, Linear, Network, Norm, chosen_kernel, core
from nmt_gru.errors import NmtGruError
from nmt_gru.folder import Model
from nmt_gru.text.tokenizer import PLACEHOLDERS


class Packer:
    """It keeps alive each array that C has been given the address of."""

    def __init__(self, exact: bool = False) -> None:
        self.exact, self.kernel = exact, chosen_kernel()
        self.alive: list[np.ndarray] = []

    def address(self, array: np.ndarray | None) -> int | None:
        if array is None:
            return None
        self.alive.append(array)
        return array.ctypes.data

    def floats(self, matrix: np.ndarray) -> Floats:
        matrix = np.require(
            matrix, np.float16 if matrix.dtype == np.float16 else np.float32, ["C", "A"]
        )
        return Floats(self.address(matrix), matrix.dtype == np.float16)

    def rows(self, matrix: np.ndarray, bias: np.ndarray | None) -> np.ndarray:
        """A matrix rounded to int8, row by row."""
        rows = np.empty(core().nmt_rows_bytes(*matrix.shape), np.uint8)
        arrays = byref(self.floats(matrix)), self.address(bias)
        status = core().nmt_quantize(self.kernel, *arrays, *matrix.shape, rows.ctypes.data)
        if status < 0:
            raise MemoryError
        if not status:
            raise NmtGruError("The model has weights that are not finite: its training diverged.")
        return rows

    def zeros(self, size: int) -> int | None:
        """Aligned, so that no load straddles two cache lines."""
        memory = np.zeros(size + 64, np.uint8)
        return self.address(memory[-memory.ctypes.data % 64 :])

    def linear(self, matrix: np.ndarray, bias: np.ndarray | None = None) -> Linear:
        panels = self.zeros(core().nmt_panels_bytes(*matrix.shape, self.exact))
        packed = Linear(panels, *matrix.shape, self.exact)
        if self.exact:
            floats = np.require(matrix, np.float32, ["C", "A"])
            core().nmt_pack_exact(byref(packed), floats.ctypes.data, self.address(bias))
        else:
            rows = self.rows(matrix, bias)
            core().nmt_pack(byref(packed), rows.ctypes.data)
        return packed


class PackedNetwork(Packer):
    """In int8 with a shortlist, or else `exact`: in fp32, over the whole vocabulary."""

    def __init__(self, model: Model, exact: bool) -> None:
        super().__init__(exact)
        self.model, self.unread = model, set(model.weights)
        config, V = model.config, len(model.tokenizer)
        E, M, C = config.embedding_size, config.maxout_size, config.context_size
        H, S, depth = config.encoder_size, config.decoder_size, config.decoder_layers
        D, has_attention = H * (1 + config.bidirectional), config.architecture == "attention"
        if has_attention and C % config.heads:
            raise model.misfit()
        numbers = (0, 0, 0) if config.tied_embeddings else (0, 1, 2)
        source, target, G_l = (self.weight(f"embeddings.{number}", V, E) for number in numbers)
        sizes = E, H, S, C, M, config.encoder_layers, depth, config.heads * has_attention
        net = self.network = Network(
            self.kernel, V, *sizes, PLACEHOLDERS.stop, config.embedding_scale
        )
        net.source_table, net.target_table = self.floats(source), self.floats(target)

        widths = [E] + [D] * (config.encoder_layers - 1)
        net.forwards = self.layers("encoder.forwards", widths, H, "encoder.norms", D)
        if config.bidirectional:
            net.backwards = self.layers("encoder.backwards", widths, H, "encoder.norms", D)
        if has_attention:
            widths = [E] + [S + C] * (depth - 1)
            net.layers = self.layers("decoder.layers", widths, S, "decoder.norms", S)
            net.V, net.O = (
                self.affine("decoder.V", depth * S, D),
                self.affine("decoder.O", 2 * M, S + E + C),
            )
            net.query = self.affine("decoder.attention.query", C, S)
            net.key = self.affine("decoder.attention.key", C, D, bias=False)
            net.value = self.affine("decoder.attention.value", C, D)
        else:
            net.layers = self.layers(
                "decoder.layers", [E] + [S] * (depth - 1), S, "decoder.norms", S, C
            )
            net.V, net.O = self.affine("decoder.V", C, D), self.affine("decoder.O_sy", 2 * M, S + E)
            net.V_prime = self.affine("decoder.V_prime", depth * S, C)
            net.O_c = self.affine("decoder.O_c", 2 * M, C, bias=False)
        net.G_r, net.output_norm = self.affine("G_r", E, M, bias=False), self.norm("output_norm", E)

        bias = self.vector("output_bias", V)
        if exact:
            net.exact_G_l = self.linear(G_l, bias)
        else:
            net.G_l = self.address(self.rows(G_l, bias))
            net.signs = self.zeros(core().nmt_signs_bytes(V, E))
            net.mean_scale = core().nmt_signs(self.kernel, net.G_l, V, E, net.signs)
            if net.mean_scale < 0:
                raise MemoryError
        if self.unread:
            raise model.misfit()

    def weight(self, name: str, *shape: int) -> np.ndarray:
        weight = self.model.weights.get(name)
        if weight is None or weight.shape != shape:
            raise self.model.misfit()
        self.unread.discard(name)
        return weight

    def vector(self, name: str, size: int) -> np.ndarray:
        return self.weight(name, size).astype(np.float32)

    def affine(self, name: str, outputs: int, inputs: int, bias: bool = True) -> Linear:
        matrix = self.weight(f"{name}.weight", outputs, inputs)
        return self.linear(matrix, self.vector(f"{name}.bias", outputs) if bias else None)

    def norm(self, name: str, size: int) -> Norm:
        parts = ("weight", "bias") if self.model.config.layer_norm else ()
        return Norm(*(self.address(self.vector(f"{name}.{part}", size)) for part in parts))

    def layers(
        self, name: str, widths: list[int], H: int, norms: str, normed: int, context: int = 0
    ) -> Any:
        layers = (Layer * len(widths))()
        for depth, (layer, width) in enumerate(zip(layers, widths, strict=True)):
            layer.W = self.affine(f"{name}.{depth}.W", 3 * H, width)
            if self.model.config.cell == "gru":
                layer.U = self.affine(f"{name}.{depth}.U.0", 2 * H, H, bias=False)
                layer.U_h = self.affine(f"{name}.{depth}.U.1", H, H, bias=False)
            else:
                layer.U = self.affine(f"{name}.{depth}.U.0", 3 * H, H)
            if context:
                layer.C = self.affine(f"{name}.{depth}.C", 3 * H, context, bias=False)
            layer.norm = self.norm(f"{norms}.{depth}", normed)
        return layers
