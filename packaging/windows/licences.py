"""The licences of everything in the Windows folder, as one text."""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from importlib.metadata import distributions
from pathlib import Path

Part = tuple[str, list[Path]]

LICENCE = re.compile(r"licen[cs]e|copying|notice", re.IGNORECASE)
# The wheel of pygraphviz holds these libraries without their notices, and the launcher holds
# mingw-w64's start-up code. Debian's packages of them have the notices.
NOTICES = {
    "Brotli": "libbrotli1",
    "cairo": "libcairo2",
    "Fontconfig": "fontconfig-config",
    "FreeType": "libfreetype6",
    "FriBidi": "libfribidi0",
    "GD": "libgd3",
    "gettext's libintl": "gettext-base",
    "GLib": "libglib2.0-0",
    "GTS": "libgts-0.7-5",
    "HarfBuzz": "libharfbuzz0b",
    "libjpeg-turbo": "libjpeg62-turbo",
    "libpng": "libpng16-16",
    "LibTIFF": "libtiff6",
    "libwebp": "libwebp7",
    "mingw-w64": "mingw-w64-common",
    "Pango": "libpango-1.0-0",
    "PCRE2": "libpcre2-8-0",
    "Pixman": "libpixman-1-0",
}
GNU = "GNU licences, for libiconv, getopt and the libraries above that name them"


def licences(program: Path, conda: Path, work: Path) -> str:
    parts = [*_wheels(program / "packages"), *_interpreter(program, conda), *_notices(work)]
    if lacking := [name for name, files in parts if not files]:
        sys.exit(f"No licence was found for {', '.join(lacking)}.")
    lines = ["Ce dossier contient / This folder holds:", "", *(f"  {name}" for name, _ in parts)]
    for name, files in parts:
        lines += ["", "=" * 78, name, "=" * 78]
        for file in files:
            lines += ["", f"[{file.name}]", "", file.read_text("utf-8", errors="replace")]
    return "\n".join(lines)


def _wheels(packages: Path) -> Iterator[Part]:
    found = distributions(path=[str(packages)])
    for wheel in sorted(found, key=lambda wheel: (wheel.name != "bayeside", wheel.name.lower())):
        files = [packages / file for file in wheel.files or () if LICENCE.search(str(file))]
        texts = [file for file in files if file.suffix != ".py" and file.exists()]
        yield f"{wheel.name} {wheel.version}", texts


def _interpreter(program: Path, conda: Path) -> Iterator[Part]:
    """The conda packages from which a file was taken."""
    taken = {path.name.lower() for path in program.iterdir()}
    for record in sorted(conda.glob("conda-meta/*.json")):
        package = json.loads(record.read_bytes())
        shipped = taken & {Path(file).name.lower() for file in package["files"]}
        # SQLite is in the public domain, and has a blessing in place of a licence.
        if shipped and package["license"] != "blessing":
            files = sorted(Path(package["extracted_package_dir"], "info/licenses").rglob("*"))
            texts = [f for f in files if f.is_file() and f.suffix not in (".RTF", ".DOCX")]
            yield f"{package['name']} {package['version']}", texts


def _notices(work: Path) -> Iterator[Part]:
    (folder := work / "notices").mkdir()
    download = ["apt-get", "download", "-qq", *NOTICES.values()]
    subprocess.run(download, cwd=folder, check=True, stdout=sys.stderr)
    for package in folder.glob("*.deb"):
        subprocess.run(["dpkg-deb", "-x", package, folder], check=True)
    for name, debian in NOTICES.items():
        yield name, [folder / "usr/share/doc" / debian / "copyright"]
    names = ("LGPL-2", "LGPL-2.1", "LGPL-3", "GPL-3")
    yield GNU, [Path("/usr/share/common-licenses", name) for name in names]
