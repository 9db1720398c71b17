"""One stage of pycolmap, as a process that reconstruct.py can time: STAGE PHOTOS FOLDER THREADS.

0 threads is one for each core. All photos share one camera; the rest is pycolmap's default.
"""

import sys
from pathlib import Path

import pycolmap


def main(stage: str, photos: Path, work: Path, threads: int) -> None:
    database = work / "database.db"
    limit = {"num_threads": threads or -1}
    if stage == "match":
        single = pycolmap.CameraMode.SINGLE
        extraction = pycolmap.FeatureExtractionOptions(limit)
        pycolmap.extract_features(
            database, photos, camera_mode=single, extraction_options=extraction
        )
        pycolmap.match_exhaustive(database, pycolmap.FeatureMatchingOptions(limit))
        return
    out = work / stage
    out.mkdir()
    if stage == "global":
        pycolmap.global_mapping(database, photos, out, pycolmap.GlobalPipelineOptions(limit))
    else:
        options = pycolmap.IncrementalPipelineOptions(limit)
        pycolmap.incremental_mapping(database, photos, out, options)


main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]), int(sys.argv[4]))
