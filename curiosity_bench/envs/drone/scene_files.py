"""`env=scenes` and `env=hm3d`: the drone in `.glb` files."""

import functools
import hashlib
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from curiosity_bench.envs.drone.env import DroneEnv, DroneSettings
from curiosity_bench.envs.drone.glb import Up, check_glb, load_glb
from curiosity_bench.envs.drone.scene import Scene, SceneSet, Split
from curiosity_bench.errors import UsageError
from curiosity_bench.ranges import Count, Positive

_CACHED_SCENES = 32
_LOADED_AT_START = 8  # of each split
_HM3D_FOLDER = re.compile(r"(\d{5})-(\w+)")
_FIRST_HM3D_VALIDATION_SCENE = 800

Splits = tuple[list[Path], list[Path]]  # train, held out


@dataclass(frozen=True, kw_only=True)
class SceneFileSettings(DroneSettings):
    root: str | None
    up: Up
    scale: Positive
    texture_size: Count


def _walk(root: Path) -> list[Path]:
    """Visible files, through symbolic links (HM3D's downloader makes them), each folder once."""
    files, visited = [], set()
    for folder, children, names in os.walk(root, followlinks=True):
        if os.path.realpath(folder) in visited:
            children.clear()
            continue
        visited.add(os.path.realpath(folder))
        children[:] = sorted(child for child in children if not child.startswith("."))
        files += [Path(folder, name) for name in sorted(names) if not name.startswith(".")]
    return files


def _find_glbs(root: Path) -> list[Path]:
    if not root.exists():
        raise UsageError(f"the scene root {root} does not exist. Check env.root or HM3D_ROOT.")
    files = _walk(root) if root.is_dir() else [root]
    return [
        path
        for path in files
        if path.suffix.lower() == ".glb" and not path.name.lower().endswith(".semantic.glb")
    ]


def _split_folder(root: Path) -> Splits:
    """Scenes under a folder named `val` are held out."""
    paths = _find_glbs(root)
    if not paths:
        raise UsageError(f"env.root={root} is neither a .glb file nor a folder that holds one.")
    held_out = [path for path in paths if "val" in path.relative_to(root).parts[:-1]]
    return [path for path in paths if path not in held_out], held_out


def _split_hm3d(root: Path) -> Splits:
    """A scene's number gives its split. It counts once, however many copies and variants it has."""
    scenes: dict[int, Path] = {}
    for path in sorted(_find_glbs(root), key=lambda path: ".basis" in path.suffixes):
        folder = _HM3D_FOLDER.fullmatch(path.absolute().parent.name)
        if folder and path.name.split(".")[0] == folder[2]:
            scenes.setdefault(int(folder[1]), path)
    if not scenes:
        raise UsageError(
            f"{root} holds no HM3D scene (NNNNN-<id>/<id>.glb). Check env.root or HM3D_ROOT, or "
            "use env=scenes for other files."
        )
    train: list[Path] = []
    held_out: list[Path] = []
    for number, path in sorted(scenes.items()):
        (train if number < _FIRST_HM3D_VALIDATION_SCENE else held_out).append(path)
    return train, held_out


@functools.cache
def _identity(path: Path, modified: int) -> str:
    with path.open("rb") as file:
        return f"{path.stem}@{hashlib.file_digest(file, 'sha256').hexdigest()[:16]}"


@functools.lru_cache(_CACHED_SCENES)
def _load(path: Path, modified: int, up: Up, scale: float, texture_size: int) -> Scene:
    return Scene(path.stem, load_glb(path, up, scale, texture_size))


class SceneFiles(SceneSet):
    """If one split is empty, the other serves as both, and the result says so."""

    def __init__(self, settings: SceneFileSettings, split: Callable[[Path], Splits]) -> None:
        if not settings.root:
            raise UsageError("set env.root to a .glb file or to a folder of them.")
        self._settings = settings
        train, held_out = split(Path(settings.root))
        for path in train + held_out:
            try:
                check_glb(path)
            except OSError as error:
                raise UsageError(f"cannot read {path}: {error.strerror}.") from error
        self._paths: dict[Split, list[Path]] = {
            "train": train or held_out,
            "held_out": held_out or train,
        }
        # A wrong axis or unit should show now. Loading a whole dataset would take too long.
        for name in self._paths:
            for number in range(min(self.size(name), _LOADED_AT_START)):
                self.load(name, number)

    def size(self, split: Split) -> int:
        return len(self._paths[split])

    def identities(self, split: Split) -> tuple[str, ...]:
        return tuple(_identity(path, path.stat().st_mtime_ns) for path in self._paths[split])

    def load(self, split: Split, number: int) -> Scene:
        path, settings = self._paths[split][number], self._settings
        modified = path.stat().st_mtime_ns
        return _load(path, modified, settings.up, settings.scale, settings.texture_size)


class ScenesEnv(DroneEnv):
    def __init__(self, num_envs: int, settings: SceneFileSettings) -> None:
        super().__init__(num_envs, SceneFiles(settings, _split_folder), settings)


class HM3DEnv(DroneEnv):
    def __init__(self, num_envs: int, settings: SceneFileSettings) -> None:
        super().__init__(num_envs, SceneFiles(settings, _split_hm3d), settings)
