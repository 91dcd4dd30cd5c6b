"""Images in class folders: which class and which split each file belongs to."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from depthlab.data.manifest import POOLS, PoolName
from depthlab.data.own.files import File, pool_in_name
from depthlab.data.own.limits import check_limit
from depthlab.data.own.options import listed
from depthlab.data.own.source import Source, number_classes
from depthlab.errors import LabError

IMAGE_SUFFIXES = {
    *(".png", ".jpg", ".jpeg", ".jfif", ".gif", ".bmp", ".webp", ".avif"),
    *(".tif", ".tiff", ".pgm", ".ppm", ".heic", ".heif"),
}

Folders = dict[File, tuple[str, ...]]  # the folders above each file, outermost first


def read_folders(files: Sequence[File]) -> Source:
    check_limit("the images", len(files), "examples")
    found: dict[File, tuple[PoolName, str]] = {}
    for given in {file.pool for file in files}:
        folders = {file: file.path.parts[:-1] for file in files if file.pool == given}
        for pool, group in ({given: folders} if given else _by_split(folders)).items():
            below = _below_common(group, keep=1)
            found |= {file: (pool, parts[0]) for file, parts in below.items() if parts}
    kept = sorted(found, key=lambda file: (POOLS.index(found[file][0]), file.path.parts))
    names, codes = np.unique([found[file][1] for file in kept], return_inverse=True)
    if len(names) < 2:
        raise LabError("images must lie in a folder for each class, as in cats/1.jpg, dogs/1.jpg")
    labels, classes = number_classes(names.tolist(), codes)
    pools = np.array([POOLS.index(found[file][0]) for file in kept], np.int8)
    loose = [str(file) for file in files if file not in found]
    notes = [f"Left out, as they are in no class folder: {listed(loose, 3)}."] if loose else []
    return Source(kept, labels, classes, pools, notes=notes)


def _below_common(folders: Folders, keep: int = 0) -> Folders:
    """Without the folders that all share. Stray files above the deepest ones do not count."""
    deepest = max(map(len, folders.values()), default=0)
    distinct, shared = set(folders.values()), 0
    while shared < deepest - keep and len({p[shared] for p in distinct if p[shared:]}) == 1:
        shared += 1
    return {file: parts[shared:] for file, parts in folders.items()}


def _by_split(folders: Folders) -> dict[PoolName, Folders]:
    """Reads train/cat/1.jpg and cat/train/1.jpg. A class may be called train."""
    below = _below_common(folders)
    for depth in (0, 1):
        pools = {
            name: pool_in_name(name) for name in {p[depth] for p in below.values() if p[depth:]}
        }
        groups: dict[PoolName, Folders] = defaultdict(dict)
        for file, parts in below.items():
            if len(parts) > 1 and (pool := pools[parts[depth]]):
                groups[pool][file] = parts[:depth] + parts[depth + 1 :]
        if "train" in groups and len(set(pools.values()) - {None}) > 1:
            return groups
    return {"train": folders}
