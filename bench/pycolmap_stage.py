"""One stage of pycolmap, as a process that reconstruct.py can time: STAGE PHOTOS WORK_FOLDER.

All photos share one camera; every other option is pycolmap's default.
"""

import sys
from pathlib import Path

import pycolmap


def main(stage: str, photos: Path, work: Path) -> None:
    database = work / "database.db"
    if stage == "match":
        pycolmap.extract_features(database, photos, camera_mode=pycolmap.CameraMode.SINGLE)
        pycolmap.match_exhaustive(database)
        return
    (work / stage).mkdir()
    mapping = pycolmap.global_mapping if stage == "global" else pycolmap.incremental_mapping
    mapping(database, photos, work / stage)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
