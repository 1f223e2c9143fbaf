"""Downloads that either match their checksum or stop the run.

weasel's own asset step reports a refused connection or a wrong checksum, and exits 0.
"""

import hashlib
import shutil
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from spacy_lbag.errors import InputError
from spacy_lbag.progress import activity
from spacy_lbag.storage.files import replacing

UPSTREAM = "https://raw.githubusercontent.com"
_TIMEOUT_SECONDS = 60


def download(name: str, checksum: str | None, cache: Path, mirror: str = "") -> Path:
    """Return the cached file, fetching it if it is missing or damaged.

    ``mirror`` is a folder or an address to take it from, in place of the upstream one.
    A file without a ``checksum`` is the caller's to check.
    """
    target = cache / name
    if target.is_file() and checksum in (None, _sha256(target)):
        return target
    base = (mirror or UPSTREAM).rstrip("/")
    address = f"{base}/{name}"
    print(f"Fetching {address}", flush=True)
    with replacing(target) as staged:
        try:
            with (
                urlopen(address, timeout=_TIMEOUT_SECONDS)
                if "://" in base
                else Path(address).open("rb") as source,
                staged.open("wb") as file,
                activity(
                    f"Downloading {target.name}", lambda: f"{staged.stat().st_size / 1e6:,.0f} MB"
                ),
            ):
                shutil.copyfileobj(source, file)
                # Read in pieces, a response that breaks off raises nothing by itself.
                if missing := getattr(source, "length", None):
                    raise ValueError(f"its last {missing:,} bytes never came")
        except (OSError, HTTPException, ValueError) as error:
            raise InputError(
                f"the download failed ({error}); try again, or set --vars.mirror to a copy", address
            ) from None
        if checksum and (found := _sha256(staged)) != checksum:
            raise InputError(
                f"the download is corrupt: its SHA-256 checksum is {found}, not {checksum}", address
            )
    return target


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
