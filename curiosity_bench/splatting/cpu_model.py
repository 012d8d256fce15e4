"""The numba back end of `SplatModel`."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from curiosity_bench.camera import Camera
from curiosity_bench.errors import DivergenceError
from curiosity_bench.splatting import fitting, insertion, mcmc
from curiosity_bench.splatting.gaussians import (
    LOG_SCALE,
    ROTATION,
    SHAPE_WIDTH,
    fill_shapes,
    parameter_width,
    shapes_backward,
    shapes_of,
)
from curiosity_bench.splatting.index import build_index
from curiosity_bench.splatting.model import View
from curiosity_bench.splatting.projection import Eye, eye_at
from curiosity_bench.splatting.rasteriser import Render, render, render_backward
from curiosity_bench.splatting.settings import SplatSettings

_RELIED_UPON = 0.02  # the visibility, in pixels, from which a frame counts as seeing a Gaussian
_WORTH_A_SECOND_LOOK = 0.03  # the share of the image that shrinking may have uncovered


class _Table:
    """Arrays with a row for each Gaussian, and spare room so that appending seldom copies."""

    parameters: np.ndarray  # [G, width]
    shapes: np.ndarray  # [G, SHAPE_WIDTH]
    moments: np.ndarray  # [G, width, 2]: Adam's
    last_seen: np.ndarray  # [G]: a frame number

    def __init__(self, width: int) -> None:
        self._storage = [
            np.empty((0, *shape), dtype)
            for shape, dtype in (
                ((width,), np.float32),
                ((SHAPE_WIDTH,), np.float32),
                ((width, 2), np.float32),
                ((), np.int32),
            )
        ]
        self._show(0)

    def __len__(self) -> int:
        return len(self.parameters)

    def _show(self, count: int) -> None:
        columns = (stored[:count] for stored in self._storage)
        self.parameters, self.shapes, self.moments, self.last_seen = columns

    def append(self, parameters: np.ndarray, last_seen: Any, moments: Any = 0) -> None:
        start, end = len(self), len(self) + len(parameters)
        if end > len(self._storage[0]):
            for number, old in enumerate(self._storage):
                self._storage[number] = np.empty((end + end // 2, *old.shape[1:]), old.dtype)
                self._storage[number][:start] = old[:start]
        self._show(end)
        self.parameters[start:], self.moments[start:] = parameters, moments
        self.last_seen[start:] = last_seen
        fill_shapes(self.parameters[start:], self.shapes[start:])

    def keep(self, mask: np.ndarray) -> None:
        rows = np.flatnonzero(mask)
        self._storage = [stored.take(rows, axis=0) for stored in self._storage]
        self._show(len(rows))


class CpuSplatModel:
    def __init__(self, settings: SplatSettings, state: dict[str, Any] | None = None) -> None:
        """Empty, or a copy of the model that gave `state`."""
        self._settings = settings
        self._width = parameter_width(settings.harmonics_degree)
        self._rates = fitting.column_rates(settings.learning_rates, self._width)
        self._table = _Table(self._width)
        self._adam_steps = 0
        if state is not None:
            self._table.append(*(state[k].numpy() for k in ("parameters", "last_seen", "moments")))
            self._adam_steps = state["adam_steps"]
        self._index = build_index(self._table.shapes)

    def state(self) -> dict[str, Any]:
        return {
            "parameters": torch.from_numpy(self._table.parameters),
            "moments": torch.from_numpy(self._table.moments),
            "last_seen": torch.from_numpy(self._table.last_seen),
            "adam_steps": self._adam_steps,
        }

    def observe(self, view: View, frame: int, seed: Sequence[int]) -> Tensor:
        table, rule = self._table, self._settings.insertion
        colour, depth, eye = self._unpack(view)
        rendered = render(table.parameters, table.shapes, self._index, eye)
        wanted = depth > rule.min_depth
        if rule.pixels == "unexplained":
            wanted &= self._unexplained(rendered, colour, depth, eye)
            # These stand in for the Gaussians that this frame would otherwise have added.
            table.last_seen[rendered.rows[rendered.weights > _RELIED_UPON]] = frame
        pixels = np.flatnonzero(wanted)
        if len(pixels) > rule.max_per_frame:
            pixels = np.random.default_rng(seed).choice(pixels, rule.max_per_frame, replace=False)
        form = rule.opacity, rule.size, rule.max_size, rule.thickness
        table.append(insertion.gaussians_at(pixels, colour, depth, eye, self._width, *form), frame)
        self._cut_to_cap(frame)
        return torch.from_numpy(rendered.image[..., :3])

    def optimise(self, views: Sequence[View], rng: np.random.Generator) -> None:
        table, settings = self._table, self._settings
        if not len(table):
            return
        self._adam_steps += 1
        gradient = self.gradient(views)
        fitting.adam_step(table.parameters, table.moments, gradient, self._rates, self._adam_steps)
        if not np.isfinite(table.parameters).all():
            raise DivergenceError("a Gaussian of the splat model is not finite")
        log_scales = table.parameters[:, LOG_SCALE:ROTATION]
        np.minimum(log_scales, math.log(settings.max_scale), out=log_scales)
        if self._adam_steps % settings.refinement.every == 0:
            self._refine(rng)
        strength = settings.refinement.noise * settings.learning_rates.means
        mcmc.add_noise(table.parameters, strength, rng)
        fill_shapes(table.parameters, table.shapes)
        self._index = build_index(table.shapes)

    def gradient(self, views: Sequence[View]) -> np.ndarray:
        """Of the loss, [G, width]. Image terms are means over the pixels of all the views."""
        parameters, shapes, loss = self._table.parameters, self._table.shapes, self._settings.loss
        valid = sum(np.count_nonzero(view.depth.numpy()) for view in views)
        empty = sum(view.depth.numel() for view in views) - valid
        valid, empty = max(valid, 1), max(empty, 1)
        weights = np.array([loss.colour / valid / 3, loss.depth / valid, loss.empty_alpha / empty])
        gradient, d_shapes = (np.zeros(like.shape, np.float32) for like in (parameters, shapes))
        repeats = Counter(map(id, views))
        for key, view in {id(view): view for view in views}.items():
            colour, depth, eye = self._unpack(view)
            rendered = render(parameters, shapes, self._index, eye)
            d_image = fitting.image_gradient(rendered.image, colour, depth, *weights * repeats[key])
            render_backward(parameters, shapes, eye, rendered, d_image, d_shapes, gradient)
        shapes_backward(parameters, shapes, d_shapes, gradient)
        penalties = loss.opacity, loss.scale_variance, loss.largest_scale
        fitting.add_regularisers(shapes, *penalties, gradient)
        return gradient

    def forget_before(self, frame: int) -> None:
        self._keep(self._table.last_seen >= frame)

    def _unexplained(
        self, rendered: Render, colour: np.ndarray, depth: np.ndarray, eye: Eye
    ) -> np.ndarray:
        """[H, W] bool, once the Gaussians that smear this view are out of the way."""
        table, rule = self._table, self._settings.insertion
        limits = rule.min_alpha, rule.depth_tolerance, rule.colour_tolerance, rule.allowance
        unexplained, miscoloured = insertion.compare(rendered.image, colour, depth, *limits)
        if miscoloured.any():
            model = table.parameters, table.shapes
            shrunk = insertion.shrink_smears(*model, rendered, miscoloured, eye, rule.size)
            rows = rendered.rows[shrunk]
            # The index stays valid: it only takes these for larger than they now are.
            table.shapes[rows] = shapes_of(table.parameters[rows])
            if rendered.weights[shrunk].sum() > _WORTH_A_SECOND_LOOK * depth.size:
                image = render(*model, self._index, eye).image
                unexplained, _ = insertion.compare(image, colour, depth, *limits)
        return unexplained

    def _unpack(self, view: View) -> tuple[np.ndarray, np.ndarray, Eye]:
        height, width = view.depth.shape
        camera = Camera(width, height, *view.intrinsics.tolist())
        eye = eye_at(camera, view.pose.numpy(), self._settings.near, self._settings.dilation)
        return view.colour.numpy(), view.depth.numpy(), eye

    def _keep(self, mask: np.ndarray) -> None:
        if not mask.all():
            self._table.keep(mask)
            self._index = build_index(self._table.shapes)

    def _cut_to_cap(self, frame: int) -> None:
        """Keep the most opaque. Cutting what was just seen would make a still camera pay."""
        table, settings = self._table, self._settings
        if len(table) > settings.cap * (1 + settings.cap_slack):
            age = np.minimum(frame - table.last_seen, settings.cap_spares_frames)
            excess = len(table) - settings.cap
            doomed = np.argpartition(mcmc.opacities_of(table.parameters) - age, excess)[:excess]
            mask = np.ones(len(table), bool)
            mask[doomed] = False
            self._keep(mask)

    def _refine(self, rng: np.random.Generator) -> None:
        """Move dead Gaussians onto live ones, then grow towards the cap in the same way."""
        table, rule = self._table, self._settings.refinement
        dead = np.flatnonzero(mcmc.opacities_of(table.parameters) <= rule.min_opacity)
        if len(dead) == len(table):
            return
        growth = max(min(int(rule.growth * len(table)), self._settings.cap - len(table)), 0)
        sources = mcmc.split(table.parameters, len(dead) + growth, rule.min_opacity, rng)
        moved, copied = sources[: len(dead)], sources[len(dead) :]
        table.parameters[dead] = table.parameters[moved]
        table.last_seen[dead] = table.last_seen[moved]
        table.moments[moved] = table.moments[dead] = 0
        table.append(table.parameters[copied], table.last_seen[copied])
