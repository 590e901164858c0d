# /// script
# requires-python = ">=3.11"
# dependencies = ["pefile"]
# ///
"""Builds the portable Windows folder, and prints the path of its zip file.

    uv run packaging/windows/build.py [FOLDER]

Runs on Debian 12 with micromamba, uv and mingw-w64. The zip file has no folder at its top, since
Windows makes one of the file's name. That one is never `Bayeside`, which holds the projects.
"""

import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

import pefile
from licences import licences

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
VERSION = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
PYTHON = "3.12"
MINGW = "x86_64-w64-mingw32"
MOST_BYTES = 250_000_000
# Of Windows' 259 characters, this leaves 124 for the folder that she unzips into.
LONGEST_PATH = 134

# Patterns under `program`. Numba uses TBB only where it is installed, and never for our kernels.
UNUSED = (
    *(f"Lib/{name}" for name in ("ensurepip", "idlelib", "lib2to3", "test", "tkinter", "venv")),
    *("Lib/turtle*", "DLLs/_tkinter.pyd", "DLLs/_msi.pyd", "DLLs/*test*", "DLLs/xx*", "DLLs/*.ico"),
    *("packages/bin", "packages/.lock", "packages/joblib/test", "packages/**/tests"),
    *(f"packages/**/*.{ending}" for ending in ("a", "lib", "c", "cpp", "h", "pxd", "pyx", "tp")),
    "packages/*.dist-info/direct_url.json",
    "packages/numba/np/ufunc/tbbpool.*",
    "**/__pycache__",
)
# The libraries of Windows 10 itself. Its C runtime is among them, and Visual C++'s is not.
IN_WINDOWS = re.compile(
    r"(api-ms-win-.*|advapi32|bcrypt|bcryptprimitives|comctl32|crypt32|dnsapi|dwrite|gdi32"
    r"|iphlpapi|kernel32|msimg32|ntdll|ole32|oleaut32|propsys|psapi|rpcrt4|shell32|shlwapi|user32"
    r"|version|winmm|ws2_32)\.dll"
)


def build(out: Path) -> Path:
    with TemporaryDirectory() as temporary:
        work = Path(temporary)
        conda, folder = work / "windows", work / "folder"
        create = ("micromamba", "create", "-qy", "-c", "conda-forge", f"python={PYTHON}", "-p")
        run(*create, conda, "--platform", "win-64")
        # Byte code must come from the same Python as will run it.
        run(*create, work / "here")
        assemble(program := folder / "program", conda, work / "here/bin/python")
        compile_launcher(folder / "Bayeside.exe", work)
        write_text(folder / "Licences.txt", licences(program, conda, work))
        write_text(folder / "Lisez-moi - Read me.txt", (HERE / "read-me.txt").read_text("utf-8"))
        return zipped(folder, out / f"Bayeside-{VERSION}-windows.zip")


def assemble(program: Path, conda: Path, python: Path) -> None:
    for name in ("Lib", "DLLs"):
        shutil.copytree(conda / name, program / name)
    for file in (conda / "python.exe", HERE / "start.py"):
        shutil.copy(file, program)
    # With this file, Python and its workers ignore the environment, the registry and user's site.
    (program / f"python{PYTHON.replace('.', '')}._pth").write_text("DLLs\nLib\npackages\n")
    target = ("--python-platform", "x86_64-pc-windows-msvc", "--target", program / "packages")
    fresh = ("--reinstall-package", "bayeside", "--only-binary", ":all:", "--no-binary", "bayeside")
    run("uv", "pip", "install", "-q", "--python", python, *target, *fresh, ROOT)
    for pattern in UNUSED:
        for path in list(program.glob(pattern)):
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
    add_libraries(program, conda)
    # Checked against no date, since unzipping shifts dates by the time zone.
    unchecked = ("--invalidation-mode", "unchecked-hash", "-s", program.parent)
    run(python, "-W", "ignore", "-m", "compileall", "-q", "-j0", *unchecked, program)


def add_libraries(program: Path, conda: Path) -> None:
    """Put beside Python every DLL that is needed. Wine has its own, so would not miss them."""
    offered = {p.name.lower(): p for p in (*conda.glob("Library/bin/*.dll"), *conda.glob("*.dll"))}
    vendored = {path.name.lower() for path in program.glob("packages/*.libs/*.dll")}
    unread = [path for path in program.rglob("*") if path.suffix in (".dll", ".exe", ".pyd")]
    while unread:
        for name in imported(file := unread.pop()) - vendored:
            if not IN_WINDOWS.fullmatch(name) and not (program / name).exists():
                if name not in offered:
                    sys.exit(f"{file} needs {name}, which is neither shipped nor part of Windows.")
                unread.append(Path(shutil.copy(offered[name], program / name)))


def imported(binary: Path) -> set[str]:
    read = pefile.PE(data=binary.read_bytes(), fast_load=True)
    table = pefile.DIRECTORY_ENTRY["IMAGE_DIRECTORY_ENTRY_IMPORT"]
    read.parse_data_directories([table], import_dllnames_only=True)
    return {entry.dll.decode().lower() for entry in getattr(read, "DIRECTORY_ENTRY_IMPORT", ())}


def compile_launcher(exe: Path, work: Path) -> None:
    numbers = ",".join(VERSION.split(".")[:3])
    (work / "build.h").write_text(
        f'#define VERSION "{VERSION}"\n#define NUMBERS {numbers},0\n'
        f"#define LONGEST_PATH {LONGEST_PATH}\n"
    )
    run(f"{MINGW}-windres", "-I", work, "-I", HERE, HERE / "launcher.rc", work / "resources.o")
    options = ("-municode", "-mwindows", "-Os", "-s", "-Wall", "-Werror", "-I", work)
    run(f"{MINGW}-gcc", *options, HERE / "launcher.c", work / "resources.o", "-o", exe)


def write_text(path: Path, text: str) -> None:
    """As every Notepad reads it."""
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")


def zipped(folder: Path, path: Path) -> Path:
    names = sorted(str(file.relative_to(folder)) for file in folder.rglob("*") if file.is_file())
    if len(longest := max(names, key=len)) > LONGEST_PATH:
        sys.exit(f"{longest} is longer than {LONGEST_PATH} characters.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for name in names:
            archive.write(folder / name, name)
    if (size := path.stat().st_size) > MOST_BYTES:
        sys.exit(f"{path} has {size:,} bytes, which is more than {MOST_BYTES:,}.")
    return path


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True, stdout=sys.stderr)


if __name__ == "__main__":
    print(build(Path(sys.argv[1]) if sys.argv[1:] else ROOT / "dist"))
