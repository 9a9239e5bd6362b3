"""Which files `--check` reads: those named, and the .mlir files in the folders named."""

import codecs
import os
import re
import stat
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from mlir_lens.server.cli.console import CommandError
from mlir_lens.server.cli.findings import Problem
from mlir_lens.server.cli.source import Source
from mlir_lens.server.settings import FILE_NAME, SettingsError, load_settings

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


class Patterns(NamedTuple):
    """Lines as in a .gitignore file in `folder`."""

    folder: Path
    lines: tuple[str, ...]

    def verdict(self, path: Path, is_folder: bool) -> bool | None:
        """True if the path is excluded, False if a `!` line takes it back, None if neither."""
        if not self.lines or self.folder not in path.parents:
            return None
        relative = path.relative_to(self.folder).as_posix() + "/" * is_folder
        return _compiled(self.lines).check_file(relative).include


def discover(
    arguments: Sequence[str], exclude: Sequence[str]
) -> tuple[list[Source], list[Problem]]:
    """The files in the order of the arguments, each folder's sorted by name, and none twice."""
    for pattern in exclude:
        if not _is_pattern(pattern):
            raise CommandError(f"--exclude: not a valid pattern: {pattern}")
    search = _Search(tuple(exclude))
    sources: dict[object, Source] = {}
    for argument in arguments:
        for source in search.sources(argument):
            sources.setdefault(source.is_standard_input or os.path.realpath(source.name), source)
    return list(sources.values()), search.problems


class _Search:
    def __init__(self, exclude: tuple[str, ...]) -> None:
        self.problems: list[Problem] = []
        self._exclude = exclude
        self._configured: dict[Path, Patterns] = {}

    def sources(self, argument: str) -> Iterator[Source]:
        source = Source.named(argument)
        if source.is_standard_input:
            yield source
            return
        if not argument:
            raise CommandError("an empty argument is not a path")
        is_folder = os.path.isdir(argument)  # noqa: PTH112 (Path.is_dir can raise)
        real = os.path.realpath(source.path if is_folder else source.path.parent)
        path = Path(real) if is_folder else Path(real, source.path.name)
        # --exclude is anchored at the current folder, or beside a path that lies outside it.
        anchor = Path.cwd() if path.is_relative_to(Path.cwd()) else path.parent
        flags = Patterns(anchor, self._exclude)
        if is_folder:
            yield from self._walk(source.path, path, flags)
        elif not self._is_excluded(path, False, flags):
            yield source

    def _walk(self, named: Path, root: Path, flags: Patterns) -> Iterator[Source]:
        stack = [(root, True, self._gitignores_above(root))]
        while stack:
            path, is_folder, gitignores = stack.pop()
            if not is_folder:
                yield Source(str(named / path.relative_to(root)))
                continue
            try:
                entries = self._entries(path)
            except OSError as error:
                folder = named / path.relative_to(root)
                self.problems.append(Problem(str(folder), error.strerror or str(error)))
                continue
            gitignores = self._gitignores_in(path, gitignores)
            for child, is_folder in reversed(entries):
                verdicts = (patterns.verdict(child, is_folder) for patterns in gitignores)
                is_ignored = next((verdict for verdict in verdicts if verdict is not None), False)
                if not is_ignored and not self._is_excluded(child, is_folder, flags):
                    stack.append((child, is_folder, gitignores))

    def _entries(self, folder: Path) -> list[tuple[Path, bool]]:
        """Subfolders and .mlir files. Hidden ones and links to folders are passed over."""
        with os.scandir(folder) as scan:
            return sorted(
                (Path(entry.path), is_folder)
                for entry in scan
                if not entry.name.startswith(".")
                if (is_folder := entry.is_dir(follow_symlinks=False)) or _is_mlir_file(entry)
            )

    def _is_excluded(self, path: Path, is_folder: bool, flags: Patterns) -> bool:
        folder = path.parent
        if folder not in self._configured:
            try:
                settings = load_settings(folder / FILE_NAME)
                self._configured[folder] = Patterns(settings.root or folder, settings.exclude)
            except SettingsError:
                self._configured[folder] = Patterns(folder, ())  # checking its files reports it
        return any(p.verdict(path, is_folder) for p in (flags, self._configured[folder]))

    def _gitignores_above(self, folder: Path) -> tuple[Patterns, ...]:
        """Those of the repository around `folder`, less any that ignore `folder` itself."""
        top = next((parent for parent in folder.parents if _is_repository(parent)), None)
        gitignores: tuple[Patterns, ...] = ()
        for parent in reversed(folder.parents):
            if top and parent.is_relative_to(top):
                gitignores = self._gitignores_in(parent, gitignores)
        return tuple(patterns for patterns in gitignores if not patterns.verdict(folder, True))

    def _gitignores_in(self, folder: Path, outer: tuple[Patterns, ...]) -> tuple[Patterns, ...]:
        """The patterns that hold inside `folder`, strongest first."""
        if _is_repository(folder):
            outer = (self._read(folder, ".git/info/exclude"),)
        own = self._read(folder, ".gitignore")
        return (own, *outer) if own.lines else outer

    def _read(self, folder: Path, name: str) -> Patterns:
        lines: Iterable[str] = ()
        try:
            content = (folder / name).read_bytes().removeprefix(codecs.BOM_UTF8)
            # Git compares bytes, so in any locale a pattern is decoded as a file's name is.
            encoding = sys.getfilesystemencoding()
            lines = [line.decode(encoding, "surrogateescape") for line in content.splitlines()]
        except (FileNotFoundError, NotADirectoryError):
            pass
        except OSError as error:
            self.problems.append(Problem(str(folder / name), error.strerror or str(error)))
        return Patterns(folder, tuple(filter(_is_pattern, lines)))  # git skips the others too


def _is_mlir_file(entry: os.DirEntry[str]) -> bool:
    if not entry.name.lower().endswith(".mlir"):
        return False
    try:
        return stat.S_ISREG(entry.stat().st_mode)  # reading a FIFO would hang
    except OSError:
        return True  # a dangling link, to be reported as unreadable


def _is_repository(folder: Path) -> bool:
    return os.path.lexists(folder / ".git")


def _is_pattern(line: str) -> bool:
    try:
        _compiled((line,))
    except (ValueError, re.error):
        return False
    return True


@cache
def _compiled(lines: tuple[str, ...]) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec  # imported late: checking one file seldom needs it

    return GitIgnoreSpec.from_lines(lines)
